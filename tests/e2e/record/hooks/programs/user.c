/* Calls a library's function through its address, which is a stub's if this is linked -no-pie. */
void run(void);

int main(void)
{
    void (*volatile call)(void) = run;
    call();
    return 0;
}
