/* An HSA runtime that lacks nearly everything.  */

int hsa_init(void)
{
    return 0;
}

int hsa_shut_down(void)
{
    return 0;
}
