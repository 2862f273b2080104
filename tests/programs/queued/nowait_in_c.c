/* The C half of nowait.f90.  */

void append_in_c(int *value, int digit)
{
#pragma omp target nowait depend(inout : value[0]) map(alloc : value[:1])
    *value = 10 * *value + digit;
}
