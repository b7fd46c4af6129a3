//! The real binary in a pseudo-terminal, for the tests, the benchmark and the pictures.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};

const TIMEOUT: Duration = Duration::from_secs(60);
/// How ratatui ends every frame: by hiding the cursor.
const END_OF_FRAME: &[u8] = b"\x1b[?25l";

pub struct Terminal {
    pub parser: vt100::Parser,
    /// Every byte that the program has written.
    pub output: Vec<u8>,
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    received: Receiver<Vec<u8>>,
    modes_at_start: String,
}

fn size((cols, rows): (u16, u16)) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

/// The program in an environment that does not depend on where it is started.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> CommandBuilder {
    let mut command = CommandBuilder::new(program);
    for name in ["NO_COLOR", "LC_CTYPE", "DUMPVIEW_LAUNCHER", "SLURM_JOB_ID"] {
        command.env_remove(name);
    }
    for (name, value) in
        [("TERM", "xterm-256color"), ("COLORTERM", "truecolor"), ("LC_ALL", "C.UTF-8")]
    {
        command.env(name, value);
    }
    command
}

impl Terminal {
    pub fn start(command: CommandBuilder, (columns, rows): (u16, u16)) -> Self {
        let pair = native_pty_system().openpty(size((columns, rows))).unwrap();
        let modes_at_start = format!("{:?}", pair.master.get_termios().unwrap());
        let child = pair.slave.spawn_command(command).unwrap();
        let (mut reader, (sender, received)) = (pair.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        let parser = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0);
        let keys = pair.master.take_writer().unwrap();
        Terminal {
            parser,
            output: Vec::new(),
            child,
            master: pair.master,
            keys,
            received,
            modes_at_start,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn text(&self) -> String {
        self.parser.screen().contents()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, (columns, rows): (u16, u16)) -> &mut Self {
        self.parser.set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        self.master.resize(size((columns, rows))).unwrap();
        self
    }

    /// Takes in output for up to this long, and tells whether any came.
    pub fn listen(&mut self, patience: Duration) -> bool {
        let Ok(bytes) = self.received.recv_timeout(patience) else { return false };
        self.parser.process(&bytes);
        self.output.extend(bytes);
        true
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + TIMEOUT;
        while !holds(self) {
            assert!(Instant::now() < deadline, "waited in vain for {what}:\n{}", self.text());
            self.listen(Duration::from_millis(20));
        }
        self
    }

    pub fn is_between_frames(&self) -> bool {
        self.output.ends_with(END_OF_FRAME)
    }

    /// Waits for a whole frame that has this text.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.until(text, |this| this.is_between_frames() && this.text().contains(text))
    }

    /// Whether the screen, the cursor, the mouse and the line discipline are as at the start.
    pub fn is_as_it_was(&self) -> bool {
        let screen = self.parser.screen();
        let mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
        let modes = format!("{:?}", self.master.get_termios().unwrap());
        !screen.alternate_screen()
            && !screen.hide_cursor()
            && !mouse
            && modes == self.modes_at_start
    }

    /// Waits for the program to end, and takes in its last words.
    #[track_caller]
    pub fn end(&mut self) -> ExitStatus {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                while self.listen(Duration::from_secs(1)) {}
                return status;
            }
            assert!(Instant::now() < deadline, "it did not end:\n{}", self.text());
            self.listen(Duration::from_millis(5));
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
