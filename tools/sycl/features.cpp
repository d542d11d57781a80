// Uses each feature that SYCL needs of a device, and says which gave a wrong result.
// With an argument, it makes that mistake instead.
#include <sycl/sycl.hpp>

#include <cassert>
#include <cstdio>
#include <string>
#include <vector>

namespace oneapi = sycl::ext::oneapi::experimental;

constexpr int count = 512;
oneapi::device_global<int[4]> table;

struct Scaling {
    const int *from;
    int *to;
    int factor;
};

int doubled(int x) { return 2 * x; }
int negated(int x) { return -x; }

static int failures = 0;

template <class Model> void expect(const char *name, const int *results, Model model) {
    for (int i = 0; i < count; i++) {
        if (results[i] != model(i)) {
            std::printf("%s: element %d is %d, not %d\n", name, i, results[i], model(i));
            failures++;
            return;
        }
    }
}

template <int size> void sub_groups(sycl::queue &queue, int *out) {
    auto kernel = [=](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(size)]] {
        auto lanes = item.get_sub_group();
        int id = item.get_global_id(0);
        out[id] = sycl::reduce_over_group(lanes, 1, sycl::plus<>()) +
                  100 * sycl::select_from_group(lanes, id, size - 1);
    };
    queue.parallel_for(sycl::nd_range<1>(count, 64), kernel).wait();
    expect("sub-groups", out, [](int i) { return size + 100 * (i | (size - 1)); });
}

int main(int argc, char **argv) {
    sycl::queue queue;
    int *out = sycl::malloc_shared<int>(count, queue);
    if (argc > 1 && argv[1] == std::string("overrun")) {
        queue.parallel_for(count, [=](sycl::id<1> i) { out[i + 1] = 1; }).wait();  // The overrun.
        return 0;
    }
    if (argc > 1 && argv[1] == std::string("assert")) {
        try {
            queue.parallel_for(count, [=](sycl::id<1> i) { assert(i[0] != 77); }).wait_and_throw();
        } catch (const sycl::exception &) {
            return 1;
        }
        return 0;
    }

    std::vector<int> squares(count);
    for (int i = 0; i < count; i++) squares[i] = i * i;
    int *in = sycl::malloc_device<int>(count, queue);
    queue.copy(squares.data(), in, count).wait();
    Scaling scaling{in, out, 3};
    queue.parallel_for(count, [=](sycl::id<1> i) { scaling.to[i] = scaling.factor * scaling.from[i]; }).wait();
    expect("pointers in a struct", out, [](int i) { return 3 * i * i; });
    sycl::free(in, queue);

    {
        sycl::buffer<int> buffer(squares.data(), count);
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor data(buffer, handler);
            handler.parallel_for(sycl::nd_range<1>(count, 128), [=](sycl::nd_item<1> item) {
                int id = item.get_global_id(0);
                data[id] = sycl::inclusive_scan_over_group(item.get_group(), id % 32 ? 1 : 3, sycl::multiplies<>());
            });
        });
    }
    expect("a scan of products", squares.data(), [](int i) {
        const int powers[] = {3, 9, 27, 81};
        return powers[i % 128 / 32];
    });

    sub_groups<4>(queue, out);
    sub_groups<8>(queue, out);
    sub_groups<16>(queue, out);
    sub_groups<32>(queue, out);

    int entries[4] = {5, 6, 7, 8};
    queue.copy(entries, table).wait();
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = table[i[0] % 4]; }).wait();
    expect("device_global", out, [](int i) { return 5 + i % 4; });

    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = (i[0] % 3 ? doubled : negated)(i[0]); }).wait();
    expect("function pointers", out, [](int i) { return i % 3 ? 2 * i : -i; });

    queue.single_task([=] { oneapi::printf("%s %d\n", "printed", out[1]); }).wait();
    sycl::free(out, queue);
    return failures;
}
