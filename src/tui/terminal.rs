//! Taking over the terminal, and giving it back however the inspector ends.

use std::io;
use std::path::Path;
use std::sync::Mutex;
use std::sync::mpsc::Sender;
use std::time::Duration;

use crossterm::clipboard::CopyToClipboard;
use crossterm::style::{Print, ResetColor};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, event, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;
use ratatui::{Terminal, TerminalOptions, Viewport};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::frame_writer::FrameWriter;
use crate::inspector::Inspector;
use crate::worker::Input;
use crate::worker::lock;
use crate::{Colours, Options};

/// How often progress is drawn. With no work under way, nothing wakes the inspector.
const TICK: Duration = Duration::from_millis(100);
/// A file that opens within this time appears without a frame that says it is being read.
const FIRST_PATIENCE: Duration = Duration::from_millis(10);
/// Presses, drags and the wheel, but not every move of the pointer, which is slow over ssh.
const MOUSE_ON: &str = "\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l";
/// For a terminal that does not know its size.
const USUAL_SIZE: (u16, u16) = (80, 24);

/// Whether the terminal is ours. It is locked while a frame is drawn, so that a panic on a
/// worker does not give the terminal back in the middle of one.
static TAKEN: Mutex<bool> = Mutex::new(false);

/// Why the inspector could not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There was nothing to show.
    #[error("{0}")]
    Open(String),
    /// The terminal failed.
    #[error("cannot use the terminal: {0}")]
    Terminal(#[from] io::Error),
}

type Screen = Terminal<CrosstermBackend<FrameWriter>>;

/// Shows a file or a folder until the user quits.
pub fn run(path: &Path, options: Options) -> Result<(), Error> {
    let mut inspector = Inspector::new(path, options, size());
    // crossterm notices resizes only once it has begun to read, and so would miss an early one.
    listen_for_signals(inspector.sender.clone())?;
    inspector.handle(event::Event::Resize(size().0, size().1));
    let (report, interface) = (std::panic::take_hook(), std::thread::current().id());
    std::panic::set_hook(Box::new(move |panic| {
        let drawing = std::thread::current().id() == interface;
        let _frame_ended = (!drawing).then(|| lock(&TAKEN));
        restore();
        report(panic);
        std::process::exit(101);
    }));
    let outcome = interact(&mut inspector);
    give_back();
    inspector.wind_down();
    // Freeing the metadata of a large file takes longer than the exit that follows.
    std::mem::forget(inspector);
    outcome
}

fn interact(inspector: &mut Inspector) -> Result<(), Error> {
    inspector.settle(FIRST_PATIENCE);
    let (mut screen, mut mouse, mut listening) = (None::<Screen>, false, false);
    loop {
        while let Some(signal) = inspector.signals.pop_front() {
            if ![SIGCONT, SIGWINCH].contains(&signal) {
                give_back();
                if signal != SIGTSTP {
                    inspector.wind_down();
                }
                emulate_default_handler(signal)?;
            }
            inspector.handle(event::Event::Resize(size().0, size().1));
            if signal != SIGWINCH {
                (screen, mouse) = (None, false);
            }
        }
        if let Some(closing) = inspector.app.closing.take() {
            return closing.map_err(Error::Open);
        }
        let area = Rect::new(0, 0, inspector.app.screen.width, inspector.app.screen.height);
        screen.take_if(|screen| screen.get_frame().area() != area);
        let screen = match &mut screen {
            Some(screen) => screen,
            none => none.insert(take(area, inspector.app.options.theme.colours)?),
        };
        if !std::mem::replace(&mut listening, true) {
            listen_for_events(inspector.sender.clone())?;
        }
        let frame_begun = lock(&TAKEN);
        if std::mem::replace(&mut mouse, inspector.app.options.mouse) != mouse {
            execute!(io::stdout(), Print(if mouse { MOUSE_ON } else { MOUSE_OFF }))?;
        }
        if let Some(text) = inspector.app.copied.take() {
            execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?;
        }
        screen.draw(|frame| inspector.draw(frame.buffer_mut()))?;
        drop(frame_begun);
        inspector.receive(inspector.is_busy().then_some(TICK));
        inspector.catch_up();
        inspector.settle(Inspector::PATIENCE);
    }
}

fn size() -> (u16, u16) {
    terminal::size().ok().filter(|&(columns, rows)| columns > 0 && rows > 0).unwrap_or(USUAL_SIZE)
}

/// Takes the terminal, or takes it anew, with a blank screen.
fn take(area: Rect, colours: Colours) -> io::Result<Screen> {
    let mut taken = lock(&TAKEN);
    if !std::mem::replace(&mut *taken, true) {
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen)?;
    }
    execute!(io::stdout(), Clear(ClearType::All))?;
    let backend = CrosstermBackend::new(FrameWriter::new(colours));
    Terminal::with_options(backend, TerminalOptions { viewport: Viewport::Fixed(area) })
}

fn give_back() {
    if std::mem::take(&mut *lock(&TAKEN)) {
        restore();
    }
}

/// Errors are ignored: a terminal that has hung up needs no restoring.
fn restore() {
    let _ =
        execute!(io::stdout(), Print(MOUSE_OFF), ResetColor, LeaveAlternateScreen, cursor::Show);
    let _ = terminal::disable_raw_mode();
}

fn listen_for_events(sender: Sender<Input>) -> io::Result<()> {
    let listen = move || {
        while event::read().is_ok_and(|event| sender.send(Input::Event(event)).is_ok()) {}
        let _ = sender.send(Input::Signal(SIGHUP));
    };
    std::thread::Builder::new().spawn(listen).map(drop)
}

fn listen_for_signals(sender: Sender<Input>) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH])?;
    let listen =
        move || signals.forever().try_for_each(|signal| sender.send(Input::Signal(signal)).ok());
    std::thread::Builder::new().spawn(listen).map(drop)
}
