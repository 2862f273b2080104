! Needless copies in OpenACC, and with an argument the same work with the profile's advice followed.
! A comment marks each construct's line.
module ocean
  implicit none
  real(8), allocatable :: depth(:, :)
  type cell
    real(8), allocatable :: salt(:)
  end type
contains
  subroutine mix(column, n)
    integer :: n, i
    real(8) :: column(n)
    !$acc parallel loop copy(column(2:n)) present(depth) ! mix
    do i = 2, n
      column(i) = column(i) + depth(1, 1)
    end do
  end subroutine
end module

program copies
  use ocean
  use openacc
  implicit none
  real(8), allocatable :: heat(:), wind(:)
  type(cell) :: sea
  integer :: step
  logical :: on_host
  !$acc serial copyout(on_host)
  on_host = acc_on_device(acc_device_host)
  !$acc end serial
  if (on_host) stop 98
  allocate (depth(100, 100), heat(9000), wind(5000), sea%salt(7000))
  depth = 1; heat = 2; wind = 3; sea%salt = 4
  !$acc enter data copyin(depth)
  !$acc enter data copyin(sea)
  !$acc enter data copyin(sea%salt) ! member
  call acc_copyin(wind) ! routine
  if (command_argument_count() == 0) then
    do step = 1, 3
      call mix(heat, 9000)
      !$acc update device(depth) async(1) wait(2, 3, 4) ! queued
      !$acc wait
    end do
    call acc_copyout(wind) ! back
  else
    !$acc data copy(heat)
    do step = 1, 3
      call mix(heat, 9000)
    end do
    !$acc end data
    call acc_delete(wind)
  end if
  if (heat(2) /= 5 .or. wind(1) /= 3) stop 99
  print '(a)', 'PASS'
end program
