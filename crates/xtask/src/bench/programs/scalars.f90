! Queued OpenACC launches that read module scalars and allocatable arrays, as Fortran codes do.
module fields
  use iso_c_binding, only: c_double, c_int
  implicit none
  integer, parameter :: launches = 40

  integer :: nx = 16, ny = 8
  real(c_double) :: dx = 1, dy = 2
  real(c_double), allocatable, dimension(:,:) :: total, east, north

contains

  integer(c_int) function set_up() bind(c)
    allocate(total(nx, ny), east(nx, ny), north(nx, ny))
    total = 0
    east = 1
    north = 4
    !$acc enter data copyin(total, east, north)
    set_up = launches
  end function

  subroutine time_step() bind(c)
    integer :: launch, i, j

    do launch = 1, launches
      !$acc parallel loop collapse(2) async
      do j = 1, ny
        do i = 1, nx
          total(i,j) = total(i,j) + east(i,j) / dx + north(i,j) / dy
        end do
      end do
    end do
    !$acc wait
  end subroutine

  real(c_double) function error_after(steps) bind(c)
    integer(c_int), value :: steps

    !$acc update self(total)
    error_after = sum(abs(total / (3 * launches * steps) - 1))
  end function
end module
