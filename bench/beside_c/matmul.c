/* matmul.lua in C. */
#include <stdio.h>
#include <stdlib.h>

static double **make(long n, double k) {
  double **m = malloc((n + 1) * sizeof *m);
  for (long i = 1; i <= n; i++) {
    m[i] = malloc((n + 1) * sizeof **m);
    for (long j = 1; j <= n; j++) m[i][j] = (i - j) * k + 0.5 * k;
  }
  return m;
}

static void mul(double **a, double **b, double **c, long n) {
  for (long i = 1; i <= n; i++) {
    double *ai = a[i], *ci = c[i];
    for (long k = 1; k <= n; k++) {
      double x = ai[k], *bk = b[k];
      for (long j = 1; j <= n; j++) ci[j] += x * bk[j];
    }
  }
}

int main(int argc, char **argv) {
  long n = 200;
  double **a = make(n, 0.25), **b = make(n, 0.125), **c = make(n, 0.5);
  for (long r = atol(argc > 1 ? argv[1] : "30"); r; r--) mul(a, b, c, n);
  printf("%.3f\n", c[70][90]);
}
