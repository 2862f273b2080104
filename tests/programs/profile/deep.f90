! From GCC 15 on, each component gets its own entries in the construct's list.
program deep
  use omp_lib
  implicit none
  type row
    real(8), allocatable :: values(:)
  end type
  type(row) :: rows(300)
  integer :: i
  do i = 1, size(rows)
    allocate (rows(i)%values(200), source=1d0*i)
  end do
  !$omp target map(tofrom: rows) ! deep
  if (.not. omp_is_initial_device()) rows(7)%values(1) = 0
  !$omp end target
  if (rows(7)%values(1) == 0) print '(a)', 'PASS'
end program
