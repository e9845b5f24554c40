//! Runs the real binary on a pseudo-terminal, and reads its screen as a terminal would.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};
use tempfile::TempDir;

/// Only a hang takes this long, even on a crowded machine.
const PATIENCE: Duration = Duration::from_secs(30);

pub const ESC: &str = "\x1b";
pub const UP: &str = "\x1b[A";

/// An empty folder to run in, which is also the home folder.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Home {
        Home(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: &str, arguments: &[&str]) -> CommandBuilder {
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(self.0.path());
        let unset = [
            "NO_COLOR",
            "XDG_CONFIG_HOME",
            "XDG_STATE_HOME",
            "SCOPEX_THEME",
            "VISUAL",
            "FORCE_COLOR",
            "CLICOLOR_FORCE",
            "TERM_PROGRAM",
        ];
        unset.into_iter().for_each(|name| command.env_remove(name));
        command.env("HOME", self.0.path());
        command.env("TERM", "xterm-256color");
        command.env("COLORTERM", "truecolor");
        command.env("LC_ALL", "C.UTF-8");
        command
    }

    pub fn scopex(&self, arguments: &[&str]) -> CommandBuilder {
        self.command(env!("CARGO_BIN_EXE_scopex"), arguments)
    }

    /// Returns once the interface is idle.
    pub fn open(&self, size: (u16, u16), arguments: &[&str]) -> Terminal {
        let mut terminal = Terminal::run(size, self.scopex(arguments));
        terminal.see("q quit");
        terminal
    }
}

pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    /// Every byte that the program has written.
    pub bytes: Vec<u8>,
}

fn pty_size((cols, rows): (u16, u16)) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

impl Terminal {
    pub fn run(size: (u16, u16), command: CommandBuilder) -> Terminal {
        let pty = native_pty_system().openpty(pty_size(size)).unwrap();
        let child = pty.slave.spawn_command(command).unwrap();
        let (mut reader, (sender, output)) = (pty.master.try_clone_reader().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut chunk = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut chunk) {
                let _ = sender.send(chunk[..count].to_vec());
            }
        });
        let (keyboard, parser) = (pty.master.take_writer().unwrap(), vt100::Parser::new(size.1, size.0, 0));
        Terminal { master: pty.master, keyboard, child, output, parser, bytes: Vec::new() }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Columns and rows count from 0.
    pub fn drag(&mut self, from: (u16, u16), to: (u16, u16)) -> &mut Self {
        self.hold(from);
        if from != to {
            self.move_to(to);
        }
        self.let_go(to)
    }

    pub fn hold(&mut self, (x, y): (u16, u16)) -> &mut Self {
        self.press(&format!("\x1b[<0;{};{}M", x + 1, y + 1))
    }

    pub fn move_to(&mut self, (x, y): (u16, u16)) -> &mut Self {
        self.press(&format!("\x1b[<32;{};{}M", x + 1, y + 1))
    }

    pub fn let_go(&mut self, (x, y): (u16, u16)) -> &mut Self {
        self.press(&format!("\x1b[<0;{};{}m", x + 1, y + 1))
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{}\x1b[201~", text.replace('\n', "\r")))
    }

    pub fn cells(&self) -> impl Iterator<Item = &vt100::Cell> {
        let (rows, columns) = self.screen().size();
        (0..rows).flat_map(move |row| (0..columns).map(move |column| self.screen().cell(row, column).unwrap()))
    }

    /// The rows inside the box with this title.
    #[track_caller]
    pub fn pane(&self, title: &str) -> Vec<String> {
        let top = self.find(&format!("─ {title}")).or(self.find(&format!("━ {title}")));
        let Some((left, top)) = top else { panic!("no {title} on:\n{}", self.text()) };
        let text = self.text();
        let title = text.lines().nth(top.into()).unwrap().chars().skip(left.into());
        let width = title.take_while(|letter| !"╮┓".contains(*letter)).count();
        let row = |line: &str| {
            let mut letters = line.chars().skip(usize::from(left) - 1);
            letters.next().filter(|border| "│┃".contains(*border))?;
            Some(letters.take(width).collect())
        };
        text.lines().skip(usize::from(top) + 1).map_while(row).collect()
    }

    /// Those of them that are marked as selected.
    pub fn selected(&self, title: &str) -> String {
        self.pane(title).into_iter().filter(|row| row.starts_with(['▎', '▌'])).collect::<Vec<_>>().join("\n")
    }

    pub fn resize(&mut self, size: (u16, u16)) {
        self.parser = vt100::Parser::new(size.1, size.0, 0);
        self.master.resize(pty_size(size)).unwrap();
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn text(&self) -> String {
        self.screen().rows(0, u16::MAX).map(|row| format!("{}\n", row.trim_end())).collect()
    }

    /// The column and row where `text` first stands.
    pub fn find(&self, text: &str) -> Option<(u16, u16)> {
        let column = |line: &str| Some(line[..line.find(text)?].chars().count() as u16);
        self.text().lines().zip(0..).find_map(|(line, row)| Some((column(line)?, row)))
    }

    /// A frame is whole once the cursor has been hidden or placed, and the top line ends in a dot while work goes on.
    fn is_idle(&self) -> bool {
        let frame_end = self.bytes.rsplit(|&byte| byte == 0x1b).take(2).any(|code| code.starts_with(b"[?25"));
        let is_working = self.text().lines().next().is_some_and(|line| line.ends_with(['…', '.']));
        !self.screen().alternate_screen() && !self.screen().hide_cursor() || (frame_end && !is_working)
    }

    /// Reads until `done`, or until the program closes the terminal.
    fn read_until(&mut self, done: impl Fn(&Terminal) -> bool) -> bool {
        let deadline = Instant::now() + PATIENCE;
        while !done(self) {
            let Ok(chunk) = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) else {
                return false;
            };
            self.parser.process(&chunk);
            self.bytes.extend(chunk);
        }
        true
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&Terminal) -> bool) -> &mut Self {
        assert!(self.read_until(holds), "never saw {what} on:\n{}", self.text());
        self
    }

    /// Waits until the text is on screen and nothing is being worked on.
    #[track_caller]
    pub fn see(&mut self, text: &str) -> &mut Self {
        self.until(text, |terminal| terminal.is_idle() && terminal.text().contains(text))
    }

    #[track_caller]
    pub fn lose(&mut self, text: &str) -> &mut Self {
        self.until(&format!("the end of {text}"), |terminal| terminal.is_idle() && !terminal.text().contains(text))
    }

    pub fn id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn workers(&self) -> Vec<u32> {
        let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.id())).unwrap();
        children.split_whitespace().map(|id| id.parse().unwrap()).collect()
    }

    pub fn ended(&mut self) -> ExitStatus {
        self.read_until(|_| false);
        self.child.wait().unwrap()
    }

    #[track_caller]
    pub fn assert_restored(&self) {
        let screen = self.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert!(self.is_cooked());
    }

    pub fn is_cooked(&self) -> bool {
        let cooked = libc::ICANON | libc::ECHO | libc::ISIG;
        self.master.get_termios().unwrap().local_flags.bits() & cooked == cooked
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
        }
    }
}

pub fn signal(process: u32, signal: i32) {
    // SAFETY: `kill` touches no memory, and the process is one that this test started.
    assert_eq!(unsafe { libc::kill(process as i32, signal) }, 0);
}

pub fn is_running(process: u32) -> bool {
    Path::new(&format!("/proc/{process}")).exists()
}
