! One construct makes thousands of small uploads, and the process stays small.
program deep_copy
  use omp_lib
  implicit none
  type cell
    integer, allocatable :: values(:)
  end type
  integer, parameter :: n = 1500, most_kib = 100 * 1024
  type(cell) :: cells(n)
  integer :: i, total, before
  logical :: on_host

  do i = 1, n
    allocate(cells(i)%values(2), source=1)
  end do
  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target
  before = peak_kib()
  !$omp target map(to: cells) map(from: total)
  total = 0
  do i = 1, n
    total = total + cells(i)%values(2)
  end do
  !$omp end target
  if (on_host .or. total /= n) error stop 98
  if (peak_kib() - before > most_kib) error stop 99
  print '(a)', 'PASS'

contains

  integer function peak_kib()
    character(80) :: line
    integer :: status_file

    open(newunit=status_file, file='/proc/self/status', action='read')
    line = ''
    do while (line(:6) /= 'VmHWM:')
      read(status_file, '(a)') line
    end do
    close(status_file)
    read(line(8:), *) peak_kib
  end function
end program
