// The likeliest path through a hidden Markov model, in logarithms.
// sizes: steps=400 states=500
void viterbi(int steps, int states, float best[restrict steps][states], float move[restrict states][states], float emit[restrict steps][states])
{
#pragma scop
  for (int t = 1; t < steps; t++)
    for (int to = 0; to < states; to++) {
      float top = -1e30f;
      for (int from = 0; from < states; from++) {
        float score = best[t - 1][from] + move[from][to];
        top = score > top ? score : top;
      }
      best[t][to] = top + emit[t][to];
    }
#pragma endscop
}
