! Host and device print in turn, also from within an output statement.
program order
  use omp_lib
  implicit none
  integer :: i
  do i = 1, 2
    print '(a,i0)', 'host ', i
    !$omp target
    if (.not. omp_is_initial_device()) print '(a,i0)', 'device ', i
    !$omp end target
  end do
  print '(a,i0)', 'result ', noisy()
  print '(a)', 'host 3'
  !$omp parallel num_threads(1)
  !$omp target nowait
  print '(a)', 'device 3'
  !$omp end target
  !$omp end parallel
  print '(a)', 'PASS'
contains
  integer function noisy()
    integer :: answer
    !$omp target map(from: answer)
    print '(a)', 'within'
    answer = 42
    !$omp end target
    noisy = answer
  end function
end program
