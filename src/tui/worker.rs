//! Work off the interface thread, where a newer request replaces a waiting one.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crossterm::event::Event;
use dumpview_engine::work::Control;

/// Whatever wakes the interface thread.
pub enum Input {
    Event(Event),
    /// A worker has finished a job.
    Answer,
    Signal(i32),
}

/// Counts the jobs of one kind, and wakes the interface when one ends.
#[derive(Clone)]
pub struct Workers {
    wake: Sender<Input>,
    started: Arc<AtomicUsize>,
    ended: Arc<AtomicUsize>,
}

impl Workers {
    pub fn new(wake: Sender<Input>) -> Self {
        Workers { wake, started: Arc::default(), ended: Arc::default() }
    }

    /// How many jobs were ever asked for.
    pub fn started(&self) -> usize {
        self.started.load(SeqCst)
    }

    /// How many of those are over.
    pub fn ended(&self) -> usize {
        self.ended.load(SeqCst)
    }

    pub fn is_busy(&self) -> bool {
        self.ended() != self.started()
    }

    fn end_one(&self) {
        self.ended.fetch_add(1, SeqCst);
        self.wake();
    }

    /// Has the interface look for news.
    pub fn wake(&self) {
        // Nobody listens once the inspector has closed.
        let _ = self.wake.send(Input::Answer);
    }
}

type Job<A> = Box<dyn FnOnce(&Arc<Control>) -> Option<A> + Send>;

struct Queue<A> {
    waiting: Option<(u64, Job<A>, Arc<Control>, Workers)>,
    has_thread: bool,
    done: Option<(u64, std::thread::Result<Option<A>>)>,
}

/// Runs one job at a time, on a thread that lives only while there is work.
pub struct Task<A> {
    queue: Arc<Mutex<Queue<A>>>,
    ticket: u64,
    control: Option<Arc<Control>>,
}

impl<A> Default for Task<A> {
    fn default() -> Self {
        let queue = Queue { waiting: None, has_thread: false, done: None };
        Task { queue: Arc::new(queue.into()), ticket: 0, control: None }
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<A: Send + 'static> Task<A> {
    /// Starts a job in place of the last one. A job gives `None` when it was cancelled.
    pub fn start(
        &mut self,
        workers: &Workers,
        job: impl FnOnce(&Arc<Control>) -> Option<A> + Send + 'static,
    ) {
        self.cancel();
        let control = self.control.insert(Arc::default()).clone();
        workers.started.fetch_add(1, SeqCst);
        let mut queue = lock(&self.queue);
        let next = (self.ticket, Box::new(job) as Job<A>, control, workers.clone());
        if let Some((.., replaced)) = queue.waiting.replace(next) {
            replaced.end_one();
        }
        if !std::mem::replace(&mut queue.has_thread, true) {
            drop(queue);
            let queue = self.queue.clone();
            // Where a limit on processes refuses a thread, a late frame is better than none.
            if std::thread::Builder::new().spawn(move || serve(&queue)).is_err() {
                serve(&self.queue);
            }
        }
    }

    /// The result of the latest job, once. A panic in the job goes on here.
    pub fn finished(&mut self) -> Option<A> {
        let (ticket, result) = lock(&self.queue).done.take()?;
        let answer = result.unwrap_or_else(|panic| resume_unwind(panic));
        (ticket == self.ticket).then(|| self.control = None).and(answer)
    }
}

impl<A> Task<A> {
    /// The progress of the job, until its result has been taken.
    pub fn running(&self) -> Option<&Control> {
        self.control.as_deref()
    }

    /// Stops the job and forgets its result. Tells whether there was one.
    pub fn cancel(&mut self) -> bool {
        self.ticket += 1;
        self.control.take().inspect(|control| control.cancel()).is_some()
    }
}

impl<A> Drop for Task<A> {
    fn drop(&mut self) {
        self.cancel();
    }
}

fn serve<A>(queue: &Mutex<Queue<A>>) {
    loop {
        let mut guard = lock(queue);
        guard.has_thread = guard.waiting.is_some();
        let Some((ticket, job, control, workers)) = guard.waiting.take() else { return };
        drop(guard);
        let result = catch_unwind(AssertUnwindSafe(|| job(&control)));
        let mut guard = lock(queue);
        if !matches!(guard.done, Some((_, Err(_)))) {
            guard.done = Some((ticket, result));
        }
        drop(guard);
        workers.end_one();
    }
}

/// The answer to a question that follows from the state. The last answer stays until the next
/// arrives, so a pane does not blink.
pub struct Slot<Q, A> {
    task: Task<A>,
    asked: Option<Q>,
    answer: Option<(Q, A)>,
}

impl<Q, A> Default for Slot<Q, A> {
    fn default() -> Self {
        Slot { task: Task::default(), asked: None, answer: None }
    }
}

impl<Q: Clone + PartialEq + Send + 'static, A: Send + 'static> Slot<Q, A> {
    /// Asks, unless this question was the last one. Tells whether its answer has just arrived.
    pub fn want(
        &mut self,
        workers: &Workers,
        question: Q,
        job: impl FnOnce(Q, &Control) -> Option<A> + Send + 'static,
    ) -> bool {
        if self.asked.as_ref() != Some(&question) {
            self.asked = Some(question.clone());
            self.task.start(workers, move |control| job(question, control));
            return false;
        }
        self.task.finished().map(|answer| self.answer = Some((question, answer))).is_some()
    }

    /// The last answer, which may be to an earlier question.
    pub fn latest(&self) -> Option<&A> {
        self.answered().map(|(_, answer)| answer)
    }

    /// The last answer and its question.
    pub fn answered(&self) -> Option<&(Q, A)> {
        self.answer.as_ref()
    }

    /// The answer to the present question.
    pub fn fresh(&self) -> Option<&A> {
        self.latest().filter(|_| self.task.running().is_none())
    }

    /// The progress on the present question.
    pub fn running(&self) -> Option<&Control> {
        self.task.running()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn a_newer_request_replaces_a_waiting_one_and_cancels_a_running_one() {
        let (wake, woken) = channel();
        let (workers, mut task) = (Workers::new(wake), Task::default());
        let ((began, has_begun), (release, released)) = (channel(), channel::<()>());
        let (report, reported) = channel();
        task.start(&workers, move |control| {
            began.send(()).unwrap();
            released.recv().unwrap();
            report.send(control.proceed().is_err()).unwrap();
            Some(1)
        });
        has_begun.recv().unwrap();
        task.start(&workers, |_| panic!("a replaced job must not run"));
        task.start(&workers, |_| Some(3));
        release.send(()).unwrap();
        while workers.is_busy() {
            woken.recv().unwrap();
        }
        assert_eq!((reported.recv(), task.finished()), (Ok(true), Some(3)));
    }
}
