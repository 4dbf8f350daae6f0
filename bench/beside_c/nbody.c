/* nbody.lua in C. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { double x, y, z, vx, vy, vz, m; } Body;

static void step(Body *bs, int n, double dt) {
  for (int i = 0; i < n; i++) {
    Body *a = bs + i;
    double x = a->x, y = a->y, z = a->z, vx = a->vx, vy = a->vy, vz = a->vz, m = a->m;
    for (int j = i + 1; j < n; j++) {
      Body *b = bs + j;
      double dx = x - b->x, dy = y - b->y, dz = z - b->z;
      double d = dx * dx + dy * dy + dz * dz;
      double f = dt / (d * sqrt(d)), g = b->m * f, h = m * f;
      vx -= dx * g, vy -= dy * g, vz -= dz * g;
      b->vx += dx * h, b->vy += dy * h, b->vz += dz * h;
    }
    a->vx = vx, a->vy = vy, a->vz = vz;
    a->x = x + dt * vx, a->y = y + dt * vy, a->z = z + dt * vz;
  }
}

int main(int argc, char **argv) {
  Body bs[5];
  for (int i = 0; i < 5; i++)
    bs[i] = (Body){i * 5 + 0.5, 0.25, i * 0.125 + 0.5, 0.01, i ? sqrt(8.0 / i) : 0.01, 0.01, i ? 0.001 : 40.5};
  for (long s = atol(argc > 1 ? argv[1] : "2000000"); s; s--) step(bs, 5, 0.01);
  printf("%.6f\n", bs[1].x);
}
