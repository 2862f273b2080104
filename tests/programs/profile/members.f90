! An optimised procedure keeps no trace of its argument, two members of which it maps.
module grids
  type grid
    real(8), allocatable :: height(:), speed(:)
  end type
contains
  subroutine step(g)
    type(grid) :: g
    integer :: i
    !$acc parallel loop copyin(g%height) copy(g%speed)
    do i = 1, 400
      g%speed(i) = g%speed(i) + g%height(i)
    end do
  end subroutine
end module

program members
  use grids
  type(grid) :: g
  allocate(g%height(400), g%speed(400), source=1d0)
  call step(g)
  call step(g)
  if (all(g%speed == 3)) print '(a)', 'PASS'
end program
