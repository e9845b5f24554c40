// Filters on 16-bit samples.
// sizes: bands=16 n=100000 taps=96
void filterbank(int bands, int n, int taps, short out[restrict bands][n], short in[restrict n + taps], short tap[restrict bands][taps])
{
#pragma scop
  for (int b = 0; b < bands; b++)
    for (int i = 0; i < n; i++) {
      int sum = 0;
      for (int k = 0; k < taps; k++)
        sum += in[i + k] * tap[b][k];
      out[b][i] = sum >> 15;
    }
#pragma endscop
}
