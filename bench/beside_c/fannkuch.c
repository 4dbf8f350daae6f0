/* fannkuch.lua in C. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  long n = atol(argc > 1 ? argv[1] : "10");
  long p[20], q[20], count[20], r = n, sum = 0, most = 0, sign = 1;
  for (long i = 1; i <= n; i++) p[i] = i;
  for (;;) {
    for (; r > 1; r--) count[r] = r;
    for (long i = 1; i <= n; i++) q[i] = p[i];
    long flips = 0;
    for (long k = q[1]; k != 1; k = q[1], flips++) {
      for (long i = 1, j = k; i < j; i++, j--) {
        long t = q[i];
        q[i] = q[j];
        q[j] = t;
      }
    }
    if (flips > most) most = flips;
    sum += sign * flips;
    sign = -sign;
    for (;;) {
      if (r == n) {
        printf("%ld %ld\n", sum, most);
        return 0;
      }
      long first = p[1];
      for (long i = 1; i <= r; i++) p[i] = p[i + 1];
      p[r + 1] = first;
      if (--count[r + 1] > 0) break;
      r++;
    }
  }
}
