//! The terminal interface, driven through a pseudo-terminal.

mod course;
mod exploring;
mod pty;
mod recovery;
mod reshaping;
mod reviewing;
mod screens;
mod unix;

/// A file of the user's own.
const STENCIL: &str = "\
void smooth(int n, double A[n][n], double B[n][n]) {
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++)
      B[i][j] = A[i - 1][j] + A[i][j - 1];
#pragma endscop
}
";

const SMALL: (u16, u16) = (80, 24);
const LARGE: (u16, u16) = (120, 36);
