! The same as known.c for three loops in Fortran: known triad|stencil2d|backward SECONDS.
program known
    use omp_lib, only: omp_get_wtime
    implicit none
    integer, parameter :: dp = kind(1.0d0), rows = 3000, columns = 16000
    real(dp), allocatable :: a(:, :), b(:, :), c(:, :)
    real(dp) :: seconds, start, bytes
    character(16) :: name, word

    call get_command_argument(1, name)
    call get_command_argument(2, word)
    read (word, *) seconds
    allocate (a(rows, columns), b(rows, columns), source=1.0_dp)
    if (name == 'triad') allocate (c(rows, columns), source=1.0_dp)
    bytes = 0
    start = omp_get_wtime()
    do while (omp_get_wtime() - start < seconds)
        call sweep()
        bytes = bytes + merge(24.0_dp, 16.0_dp, name == 'triad')*rows*columns
    end do
    print '(f12.6)', bytes/(omp_get_wtime() - start)/1e9_dp
contains
    subroutine sweep()
        integer :: j
        !$omp parallel do
        do j = 2, columns - 1
            select case (name)
            case ('triad')
                a(:, j) = b(:, j) + 3*c(:, j)
            case ('stencil2d')
                a(2:rows - 1, j) = (b(:rows - 2, j) + b(3:, j) + b(2:rows - 1, j - 1) + b(2:rows - 1, j + 1))/4
            case default
                a(rows:1:-1, columns + 1 - j) = a(rows:1:-1, columns + 1 - j) + b(rows:1:-1, columns + 1 - j)
            end select
        end do
    end subroutine
end program
