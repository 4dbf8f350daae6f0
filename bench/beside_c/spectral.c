/* spectral.lua in C. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double A(long i, long j) {
  long k = i + j - 1;
  return 1.0 / (k * (k - 1) * 0.5 + i);
}

static void av(double *x, double *y, long n) {
  for (long i = 1; i <= n; i++) {
    double a = 0;
    for (long j = 1; j <= n; j++) a += x[j] * A(i, j);
    y[i] = a;
  }
}

static void atv(double *x, double *y, long n) {
  for (long i = 1; i <= n; i++) {
    double a = 0;
    for (long j = 1; j <= n; j++) a += x[j] * A(j, i);
    y[i] = a;
  }
}

int main(int argc, char **argv) {
  long n = atol(argc > 1 ? argv[1] : "1800");
  double *u = calloc(n + 1, sizeof *u), *v = calloc(n + 1, sizeof *v), *t = calloc(n + 1, sizeof *t), a = 0, b = 0;
  for (long i = 1; i <= n; i++) u[i] = 1;
  for (int i = 0; i < 10; i++) {
    av(u, t, n);
    atv(t, v, n);
    av(v, t, n);
    atv(t, u, n);
  }
  for (long i = 1; i <= n; i++) {
    a += u[i] * v[i];
    b += v[i] * v[i];
  }
  printf("%.9f\n", sqrt(a / b));
}
