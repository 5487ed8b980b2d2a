#include <vector>

long larger(int a, long b);

int dropped(int x) { return 3 * x; }

int main(int count, char **)
{
    auto never = [] {
        return 1;
    };
    std::vector<int> values(count, 5);
    return count > 9 ? never() : larger(values[0], 1) - 23;
}
