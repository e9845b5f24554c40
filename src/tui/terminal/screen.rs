//! Takes the terminal over, and gives it back whatever happens.

use std::io::{self, BufWriter, Stdout, Write};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::{Print, ResetColor};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;

use crate::base::diag::{Diagnostic, Result, bail};

/// Clicks, drags and the wheel. crossterm's own command also reports every move, which would wake us for nothing.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";
/// Enough for a whole frame to leave in one write.
const FRAME_BYTES: usize = 1 << 17;

static TAKEN: AtomicBool = AtomicBool::new(false);

type Terminal = ratatui::Terminal<CrosstermBackend<Lenient<BufWriter<Stdout>>>>;

pub struct Screen {
    pub terminal: Terminal,
}

/// Ignores failed writes. They mean that the terminal has closed, which arrives as a hang-up.
pub struct Lenient<W>(W);

impl<W: Write> Write for Lenient<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(self.0.write(bytes).unwrap_or(bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().or(Ok(()))
    }
}

impl Screen {
    pub fn enter() -> io::Result<Screen> {
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report_panic(panic);
            // Without the thread that panicked the interface could neither hear keys nor quit.
            if std::thread::current().name() != Some("main") {
                std::process::exit(101);
            }
        }));
        let screen = Screen { terminal: blank()? };
        take()?;
        Ok(screen)
    }

    /// Starts afresh, after something else may have used the terminal.
    pub fn resume(&mut self) -> io::Result<()> {
        // crossterm would not set the mode again while it believes that it is set.
        terminal::disable_raw_mode()?;
        take()?;
        self.terminal = blank()?;
        Ok(())
    }

    /// Stops this process until it is continued; as the terminal's own Ctrl-Z does, perhaps with its whole job.
    pub fn suspend(&mut self, whole_job: bool) -> io::Result<()> {
        give_back();
        // SAFETY: the pointers are to a live `sigaction`, and the handler that is put back is the one taken out.
        // With the default action, the kernel ignores the request if no shell is there to resume us.
        unsafe {
            let mut handler: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGTSTP, std::ptr::null(), &mut handler);
            libc::signal(libc::SIGTSTP, libc::SIG_DFL);
            libc::kill(if whole_job { 0 } else { libc::getpid() }, libc::SIGTSTP);
            libc::sigaction(libc::SIGTSTP, &handler, std::ptr::null_mut());
        }
        self.resume()
    }

    /// Lends the terminal to the user's editor. The caller resumes.
    pub fn edit(&mut self, file: &Path, line: usize) -> Result<()> {
        let chosen = ["VISUAL", "EDITOR"].iter().find_map(|name| std::env::var(name).ok().filter(|v| !v.is_empty()));
        let editor = chosen.unwrap_or_else(|| "vi".to_owned());
        let program = editor.split_whitespace().next().and_then(|word| word.rsplit('/').next());
        let knows_lines = ["vi", "vim", "nvim", "nano", "emacs", "micro", "kak", "hx"].map(Some).contains(&program);
        give_back();
        // As with git, the variable may hold arguments.
        let status = Command::new("sh")
            .args(["-c", &format!("{editor} \"$@\""), "sh"])
            .args(knows_lines.then(|| format!("+{line}")))
            .arg(Path::new(".").join(file))
            .status()
            .map_err(|error| Diagnostic::new(format!("cannot run `{editor}`: {error}")))?;
        if !status.success() {
            bail!("the editor `{editor}` failed ({status}); $EDITOR chooses another");
        }
        Ok(())
    }

    /// Asks the terminal to set the clipboard (OSC 52).
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        let encoded = base64::engine::general_purpose::STANDARD.encode(text);
        execute!(io::stdout(), Print(format!("\x1b]52;c;{encoded}\x07")))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

fn blank() -> io::Result<Terminal> {
    Terminal::new(CrosstermBackend::new(Lenient(BufWriter::with_capacity(FRAME_BYTES, io::stdout()))))
}

fn take() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    if !TAKEN.swap(true, Ordering::SeqCst) {
        execute!(io::stdout(), EnterAlternateScreen)?;
    }
    execute!(io::stdout(), Print(MOUSE_ON), EnableBracketedPaste, ResetColor, Clear(ClearType::All))
}

fn give_back() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        let mut out = io::stdout();
        // A terminal that has closed needs no restoring.
        let _ = execute!(out, ResetColor, Print(MOUSE_OFF), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::*;

    /// Runs itself again on a pseudo-terminal, where it takes the screen and panics.
    #[test]
    fn a_panic_is_reported_on_the_normal_screen() {
        if std::env::var_os("SCOPEX_TEST_PANIC").is_some() {
            let _screen = Screen::enter().unwrap();
            panic!("on purpose");
        }
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_is_reported_on_the_normal_screen"]);
        command.env("SCOPEX_TEST_PANIC", "1");
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let mut written = String::new();
        pty.master.try_clone_reader().unwrap().read_to_string(&mut written).unwrap();
        assert!(!child.wait().unwrap().success());
        let (_, after_leaving) = written.split_once("\x1b[?1049l").unwrap();
        assert!(after_leaving.contains("on purpose\r\n"), "{written:?}");
    }
}
