! Each case makes one mistake, as cases.h describes.
#ifdef FIXED
#define PICK(wrong, right) right
#else
#define PICK(wrong, right) wrong
#endif

program cases
  implicit none
  type field
    real(8), allocatable :: v(:)
  end type
  integer, parameter :: n = 2048
  real(8), allocatable :: x(:), y(:), large(:)
  real(8) :: total
  type(field) :: f
  character(20) :: name
  integer :: i, step

  call get_command_argument(1, name)
  allocate(x(n), y(n), f%v(n))
  x = [(i, i = 1, n)]
  y = 0
  f%v = 1

  if (name == '' .or. name == 'before_start') then
    !$acc parallel loop copyin(x) copy(y)
    do i = PICK(1, 2), n
      y(i) = 2 * x(i - 1) ! before_start: out-of-bounds
    end do
  end if

  if (name == '' .or. name == 'no_deep_copy') then
    !$acc data copyin(f)
    !$acc enter data copyin(f%v) if(PICK(.false., .true.))
    !$acc parallel loop present(f) copyout(y)
    do i = 1, n
      y(i) = 2 * f%v(i) ! no_deep_copy: not-mapped
    end do
    !$acc exit data delete(f%v) if(PICK(.false., .true.))
    !$acc end data
  end if

  if (name == '' .or. name == 'create_for_copyin') then
    !$acc parallel loop PICK(create, copyin)(x) copyout(y)
    do i = 1, n
      y(i) = 2 * x(i) ! create_for_copyin: uninitialised
    end do
  end if

  if (name == '' .or. name == 'no_wait') then
    !$acc data copyin(x) copy(y)
    !$acc parallel loop async(1)
    do i = 1, n
      y(i) = 3 * x(i)
    end do
    !$acc update self(y) async(1)
    !$acc wait(PICK(2, 1))
    total = sum(y) ! no_wait: race
    !$acc wait
    !$acc end data
    print *, total
  end if

  if (name == '' .or. name == 'saved_early') then
    open(10, status='scratch', form='unformatted')
    allocate(large(65536))
    !$acc parallel loop copyout(large) async(1)
    do i = 1, size(large)
      large(i) = i
    end do
    !$acc wait(PICK(2, 1))
    write(10) large ! saved_early: race
    !$acc wait
  end if

  if (name == 'not_mapped_again') then
    !$acc enter data copyin(x)
    !$acc exit data delete(x)
    !$acc parallel loop default(present) copy(y)
    do i = 1, n
      y(i) = 2 * x(i)
    end do
  end if

  ! From GCC 14 on, the second trip uses the descriptor of the first.
  if (name == '' .or. name == 'mapped_again') then
    do step = 1, 2
      !$acc enter data copyin(x)
      !$acc parallel loop default(present) copy(y)
      do i = 1, n
        y(i) = 2 * x(i)
      end do
      !$acc exit data delete(PICK(x, x(:)))
    end do
  end if

  print '(a)', 'PASS'
end program
