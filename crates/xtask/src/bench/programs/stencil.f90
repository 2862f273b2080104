! Linear shallow-water waves in a periodic basin, on a staggered grid. A time step has three
! Runge-Kutta stages, and queues 36 launches before it waits.
module basin
  use iso_c_binding, only: c_double, c_int
  implicit none
  integer, parameter :: wp = c_double
  real(wp), parameter :: pi = acos(-1.0_wp)

  integer :: nx, ny
  real(wp) :: dx, dy, dt, gravity, depth
  ! The surface's height and the velocities: at the step's start, at a stage, and their rates.
  real(wp), allocatable, dimension(:,:) :: h, u, v, hs, us, vs, dhdt, dudt, dvdt

contains

  integer(c_int) function set_up() bind(c)
    integer :: i, j

    nx = 16
    ny = 12
    dx = 1000
    dy = 1500
    dt = 10
    gravity = 9.81_wp
    depth = 100
    allocate(h(0:nx+1, 0:ny+1), source=0.0_wp)
    allocate(u, v, hs, us, vs, dhdt, dudt, dvdt, source=h)
    do j = 1, ny
      do i = 1, nx
        h(i,j) = wave(i, j)
      end do
    end do
    hs = h
    !$acc enter data copyin(h, u, v, hs, us, vs, dhdt, dudt, dvdt)
    set_up = 1
  end function

  subroutine time_step() bind(c)
    integer :: stage

    do stage = 1, 3
      call fill_halo(hs)
      call fill_halo(us)
      call fill_halo(vs)
      call compute_rates()
      call advance(h, dhdt, hs, stage)
      call advance(u, dudt, us, stage)
      call advance(v, dvdt, vs, stage)
    end do
    !$acc wait
  end subroutine

  subroutine fill_halo(q)
    real(wp), intent(inout) :: q(0:nx+1, 0:ny+1)
    integer :: i, j

    !$acc parallel loop present(q) async
    do j = 1, ny
      q(0,j) = q(nx,j)
      q(nx+1,j) = q(1,j)
    end do
    !$acc parallel loop present(q) async
    do i = 1, nx
      q(i,0) = q(i,ny)
      q(i,ny+1) = q(i,1)
    end do
  end subroutine

  subroutine compute_rates()
    integer :: i, j

    !$acc parallel loop collapse(2) present(dhdt, us, vs) async
    do j = 1, ny
      do i = 1, nx
        dhdt(i,j) = -depth * ((us(i,j) - us(i-1,j)) / dx + (vs(i,j) - vs(i,j-1)) / dy)
      end do
    end do
    !$acc parallel loop collapse(2) present(dudt, hs) async
    do j = 1, ny
      do i = 1, nx
        dudt(i,j) = -gravity * (hs(i+1,j) - hs(i,j)) / dx
      end do
    end do
    !$acc parallel loop collapse(2) present(dvdt, hs) async
    do j = 1, ny
      do i = 1, nx
        dvdt(i,j) = -gravity * (hs(i,j+1) - hs(i,j)) / dy
      end do
    end do
  end subroutine

  ! The stages reach a third, a half and the whole of the step.
  subroutine advance(q, rate, staged, stage)
    real(wp), intent(inout) :: q(0:nx+1, 0:ny+1), staged(0:nx+1, 0:ny+1)
    real(wp), intent(in) :: rate(0:nx+1, 0:ny+1)
    integer, intent(in) :: stage
    integer :: i, j

    !$acc parallel loop collapse(2) present(q, rate, staged) async
    do j = 1, ny
      do i = 1, nx
        staged(i,j) = q(i,j) + dt / (4 - stage) * rate(i,j)
        if (stage == 3) q(i,j) = staged(i,j)
      end do
    end do
  end subroutine

  real(wp) function wave(i, j)
    integer, intent(in) :: i, j

    wave = cos(2 * pi * i / nx) * cos(2 * pi * j / ny)
  end function

  ! A standing wave keeps its shape, and the scheme's amplification factor gives its height.
  real(c_double) function error_after(steps) bind(c)
    integer(c_int), value :: steps
    complex(wp) :: z
    real(wp) :: frequency, amplitude
    integer :: i, j

    frequency = 2 * sqrt(gravity * depth) * hypot(sin(pi / nx) / dx, sin(pi / ny) / dy)
    z = cmplx(0, frequency * dt, wp)
    amplitude = real((1 + z + z**2 / 2 + z**3 / 6)**steps)
    !$acc update self(h)
    error_after = 0
    do j = 1, ny
      do i = 1, nx
        error_after = error_after + abs(h(i,j) - amplitude * wave(i, j))
      end do
    end do
  end function
end module
