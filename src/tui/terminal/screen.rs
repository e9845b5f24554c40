//! Takes the terminal over, and gives it back whatever happens.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::{Print, ResetColor};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, kill, sigaction};
use nix::unistd::Pid;
use ratatui::backend::CrosstermBackend;

use crate::base::diag::{Diagnostic, Result, bail};
use crate::tui::style::looks::with_basic_codes;

/// Clicks, drags and the wheel. crossterm's own command also reports every move, which would wake us for nothing.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";

static TAKEN: AtomicBool = AtomicBool::new(false);

type Terminal = ratatui::Terminal<CrosstermBackend<Frames>>;

pub struct Screen {
    pub terminal: Terminal,
}

/// Sends a whole frame in one write. A failure means that the terminal has closed, which arrives as a hang-up.
#[derive(Default)]
pub struct Frames(Vec<u8>);

impl Write for Frames {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let frame = with_basic_codes(&String::from_utf8_lossy(&std::mem::take(&mut self.0)));
        io::stdout().write_all(frame.as_bytes()).and_then(|()| io::stdout().flush()).or(Ok(()))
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
        // With the default action, the kernel ignores the request if no shell is there to resume us.
        let default = SigAction::new(SigHandler::SigDfl, SaFlags::empty(), SigSet::empty());
        // SAFETY: the default action runs no code of ours.
        let handler = unsafe { sigaction(Signal::SIGTSTP, &default) }?;
        kill(if whole_job { Pid::from_raw(0) } else { Pid::this() }, Signal::SIGTSTP)?;
        // SAFETY: the handler that is put back is the one taken out.
        unsafe { sigaction(Signal::SIGTSTP, &handler) }?;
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
    Terminal::new(CrosstermBackend::new(Frames::default()))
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
