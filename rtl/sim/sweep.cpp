// Prints an S-box's answer to each of its 512 inputs, rising and then falling, so that one that
// remembers anything is likely to differ. The model's header is included first.
#include <cstdio>

int main() {
    constexpr int inputs = 512, random_contents = 2;
    try {
        VerilatedContext context;
        context.threads(1);
        context.randReset(random_contents);
        context.randSeed(1);
        Vuser sbox(&context, "top");
        for (int step = 0; step < 2 * inputs; step++) {
            const int input = step < inputs ? step : 2 * inputs - 1 - step;
            sbox.inverse = input >> 8;
            sbox.x = input & 0xff;
            sbox.eval();
            printf("\nanswer %d %d %d\n", sbox.inverse, sbox.x, sbox.y);
        }
    } catch (const std::runtime_error &error) {
        printf("\nerror: %s\n", error.what());
        return 1;
    }
}
