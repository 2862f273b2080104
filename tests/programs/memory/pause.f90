! The Fortran forms of omp_pause_resource give freed device memory back.
program pause
  use iso_c_binding
  use omp_lib
  implicit none
  interface
    type(c_funptr) function dlsym(library, name) bind(C)
      import
      type(c_ptr), value :: library
      character(kind=c_char) :: name(*)
    end function
  end interface
  abstract interface
    integer(c_int64_t) function counter(name) bind(C)
      import
      character(kind=c_char) :: name(*)
    end function
  end interface
  procedure(counter), pointer :: gcn_emu_counter
  integer, parameter :: bytes = 64 * 1024 * 1024
  integer(1), allocatable :: array(:)
  integer(c_int64_t) :: cached
  integer :: round
  logical :: on_host

  call c_f_procpointer(dlsym(c_null_ptr, 'gcn_emu_counter' // c_null_char), gcn_emu_counter)
  allocate (array(bytes))
  do round = 1, 2
    !$omp target map(alloc: array) map(from: on_host)
    array(1) = 1
    on_host = omp_is_initial_device()
    !$omp end target
    if (on_host) stop 99
    cached = gcn_emu_counter('vram_bytes' // c_null_char)
    if (round == 1) then
      if (omp_pause_resource(omp_pause_soft, 0) /= 0) stop 98
    else
      if (omp_pause_resource_all(omp_pause_hard) /= 0) stop 97
    end if
    if (gcn_emu_counter('vram_bytes' // c_null_char) > cached - bytes) stop 96
  end do
  print '(a)', 'PASS'
end program
