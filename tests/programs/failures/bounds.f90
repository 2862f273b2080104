! One thread meets a run-time error, in the kind of region that the first argument names.
program bounds
  implicit none
  integer :: a(8), i, n
  character(20) :: place
  call get_command_argument(1, place)
  n = size(a) + command_argument_count()
  if (place == 'loop') then
    !$omp target teams distribute parallel do map(from: a)
    do i = 1, n
      a(i) = i
    end do
  else if (place == 'leader') then
    !$omp target map(from: a)
    a(n) = 1
    !$omp end target
  else
    !$omp target parallel do map(from: a)
    do i = 1, n
      if (i == n) stop 2
      a(i) = i
    end do
  end if
  print *, a(1)
end program
