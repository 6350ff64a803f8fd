// A thread calls outer, middle and hot, which fills a map and throws.
#include <map>
#include <stdexcept>
#include <string>
#include <thread>

__attribute__((noinline)) void hot()
{
    std::map<std::string, int> counts;

    for (int i = 0; i < 200; i++)
        counts[std::to_string(i * 7919 % 101)]++;
    throw std::runtime_error(counts.begin()->first);
}

__attribute__((noinline)) void middle()
{
    try {
        hot();
    } catch (const std::runtime_error &) {
    }
}

__attribute__((noinline)) void outer()
{
    for (int i = 0; i < 20000; i++)
        middle();
}

int main()
{
    std::thread(outer).join();
}
