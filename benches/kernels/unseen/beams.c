// A sum over antennas with complex weights.
// sizes: beams=64 n=8000 antennas=96
void beamform(int beams, int n, int antennas, float power[restrict beams][n], float sample[restrict n][antennas][2], float weight[restrict beams][antennas][2])
{
#pragma scop
  for (int b = 0; b < beams; b++)
    for (int t = 0; t < n; t++) {
      float re = 0, im = 0;
      for (int a = 0; a < antennas; a++) {
        re += weight[b][a][0] * sample[t][a][0] - weight[b][a][1] * sample[t][a][1];
        im += weight[b][a][0] * sample[t][a][1] + weight[b][a][1] * sample[t][a][0];
      }
      power[b][t] = re * re + im * im;
    }
#pragma endscop
}
