! gfortran drops `depend` from a combined target construct. Each first region here is slow, so
! whatever does not wait for it gets there first.
module regions
  use iso_c_binding
  use omp_lib
  implicit none
  interface
    subroutine append_in_c(value, digit) bind(C)
      import
      integer(c_int) :: value(1)
      integer(c_int), value :: digit
    end subroutine
  end interface
contains

  ! Its kernel has the name that a C function's would.
  subroutine append(value, digit, delay) bind(C)
    integer(c_int) :: value(1)
    integer(c_int), value :: digit, delay
    integer :: i, k, spent
    !$omp target teams distribute nowait depend(inout: value) num_teams(1) thread_limit(1) &
    !$omp& private(k, spent)
    do i = 1, 1
      spent = 0
      do k = 1, delay
        !$omp atomic
        spent = spent + 1
      end do
      if (.not. omp_is_initial_device()) value(i) = 10 * value(i) + digit + spent - delay
    end do
  end subroutine

  ! Mapping a pointer rewrites its descriptor on the device, at first with the host's address.
  subroutine count_through_pointer()
    integer, pointer :: counts(:)
    integer :: i, step
    allocate(counts(8), source=0)
    !$omp target data map(counts)
    do step = 1, 200
      !$omp target teams distribute nowait depend(inout: counts) num_teams(1) thread_limit(1)
      do i = 1, 8
        counts(i) = counts(i) + 1
      end do
    end do
    !$omp taskwait
    !$omp end target data
    if (any(counts /= 200)) error stop 'wrong counts'
  end subroutine

  ! This ends only if another region runs at the same time.
  subroutine meet(arrivals)
    integer(c_int) :: arrivals(1)
    integer :: i, found
    !$omp target teams distribute nowait num_teams(1) thread_limit(1) private(found)
    do i = 1, 1
      !$omp atomic
      arrivals(1) = arrivals(1) + 1
      found = 0
      do while (found < 2)
        !$omp atomic read
        found = arrivals(1)
      end do
    end do
  end subroutine
end module

program nowait
  use regions
  implicit none
  integer, parameter :: slow = 200000
  integer(c_int) :: value(1), updated
  integer :: i

  value = 0
  !$omp target data map(value)
  if (command_argument_count() > 0) then
    call meet(value)
    call meet(value)
    !$omp taskwait
  else
    call append(value, 1, slow)
    call append(value, 2, 0)
    call append(value, 3, slow)
    call append_in_c(value, 4)
    call append(value, 5, slow)
    !$omp target teams distribute depend(inout: value) num_teams(1) thread_limit(1)
    do i = 1, 1
      value(i) = 10 * value(i) + 6
    end do
    call append(value, 7, slow)
    !$omp target update from(value) depend(in: value)
    updated = value(1)
    !$omp taskwait
    if (updated /= 1234567) error stop 'the regions ran out of order'
    call count_through_pointer()
  end if
  !$omp end target data
  if (value(1) /= merge(2, 1234567, command_argument_count() > 0)) error stop 'wrong value'
  print '(a)', 'PASS'
end program
