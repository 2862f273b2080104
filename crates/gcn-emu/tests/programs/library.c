/* Calls back into the program while the dynamic loader's lock is held, as
   libgomp does when a library brings or takes away an offload image.  */

void while_loading (void);

__attribute__ ((constructor, destructor)) static void
call_back (void)
{
  while_loading ();
}
