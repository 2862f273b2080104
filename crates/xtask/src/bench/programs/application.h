/* What application.c needs of a program that advances in steps, be it in C or in Fortran.  */
#ifndef APPLICATION_H
#define APPLICATION_H

/* Puts the initial state on the device.  Returns how many operations a step counts as.  */
int set_up(void);

/* Returns once the device has finished the step.  */
void time_step(void);

/* How far the device's state is from the right one after STEPS steps, where 1 is the size of
   the solution.  The sum of all differences is taken, so that a NaN cannot get lost.  */
double error_after(int steps);

#endif
