//! The engine's search for repeated ids, with each rank as a dealer and a keeper.

use dumpview_engine::repeats::{Dealer, Found, Keeper, Search};
use dumpview_engine::work::{Control, WorkError};
use mpi::datatype::{Partition, PartitionMut};
use mpi::traits::CommunicatorCollectives;

use crate::world::World;

/// Collective. Only the root gets what all ranks have found.
pub fn find(world: World, search: &Search, control: &Control) -> Result<Found, WorkError> {
    let ranks = world.size();
    let mut dealer = Dealer::new(search);
    let mut keeper = Keeper::new(search, world.rank(), ranks, search.memory);
    let mut outgoing = Parcels::default();
    let mut incoming = Parcels::default();
    control.expect(search.bytes(0..search.runs()));
    for first in (0..search.runs()).step_by(ranks) {
        world.proceed(control).map_err(|_| WorkError::Cancelled)?;
        dealer.deal(first + world.rank());
        outgoing.pack(search, &dealer, ranks);
        incoming.receive(world, &outgoing);
        let runs = first..search.runs().min(first + ranks);
        let mut unread = &incoming.words[..];
        for run in runs.clone() {
            keeper.take(run, |_| {
                let (hand, rest) = unread[1..].split_at(unread[0] as usize);
                unread = rest;
                hand
            });
        }
        control.advance(search.bytes(runs));
    }
    keeper.finish(control);
    world.proceed(control).map_err(|_| WorkError::Cancelled)?;
    let all = world.gather(Found::from(dealer).merge(keeper.into()));
    Ok(all.into_iter().fold(Found::default(), Found::merge))
}

/// A parcel for each rank, end to end. Each has hands of keys, with the length of each before it.
#[derive(Default)]
struct Parcels {
    words: Vec<u64>,
    lens: Vec<i32>,
}

impl Parcels {
    fn pack(&mut self, search: &Search, dealer: &Dealer, ranks: usize) {
        self.words.clear();
        self.lens.clear();
        for rank in 0..ranks {
            let start = self.words.len();
            for hand in search.buckets_of(rank, ranks).map(|bucket| dealer.hand(bucket)) {
                self.words.push(hand.len() as u64);
                self.words.extend_from_slice(hand);
            }
            self.lens.push((self.words.len() - start) as i32);
        }
    }

    /// Sends each rank its parcel of `outgoing`, and takes theirs; collective.
    fn receive(&mut self, world: World, outgoing: &Parcels) {
        let all = world.communicator();
        self.lens.resize(world.size(), 0);
        all.all_to_all_into(&outgoing.lens[..], &mut self.lens[..]);
        self.words.resize(self.lens.iter().map(|&len| len as usize).sum(), 0);
        let sent = Partition::new(&outgoing.words[..], &outgoing.lens[..], outgoing.starts());
        let starts = self.starts();
        let mut received = PartitionMut::new(&mut self.words[..], &self.lens[..], starts);
        all.all_to_all_varcount_into(&sent, &mut received);
    }

    fn starts(&self) -> Vec<i32> {
        self.lens.iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len))).collect()
    }
}
