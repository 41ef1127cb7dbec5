/* Two functions of one name. */
namespace ns
{
int f(int number)
{
    return number;
}

double f(double number)
{
    return number;
}
} // namespace ns

int main()
{
    ns::f(1);
    ns::f(1.0);
    ns::f(2.0);
}
