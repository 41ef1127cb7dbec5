/* A library that loads only while its functions are bound lazily. */
void defined_nowhere(void);

void never_called(void)
{
    defined_nowhere();
}
