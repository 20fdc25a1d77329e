//! Least-angle regression with one signal in each SIMD lane.
//!
//! For a set of signed active atoms `A`, the lasso's solution at penalty `t` has coefficients `β − t·δ` and
//! residual `r + t·u`, where `β` and `r` are those of least squares, `Aᵀu = 1` and `u = A·δ`. Lowering `t`
//! towards λ, each step finds the next atom to join or leave. Lanes differ in which of the two happens, but
//! with the dual basis `W` (`WᵀA = I`) both are the same rank-one update, so the lanes never branch apart.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::Dictionary;
use super::lanes::{Cell, Lanes, Mask, Real, add_scaled, copy_where, dot, splat};

/// The solver works through this many atoms at a time.
const BLOCK: usize = 4;

/// A dictionary's atoms in blocks. `last` is filled up with zero atoms, which are never used.
#[inline(always)]
fn blocks<'a>(dictionary: &'a Dictionary, last: &'a mut Vec<f32>) -> impl Iterator<Item = &'a [f32]> {
    let length = BLOCK * dictionary.dimension;
    let whole = dictionary.values.chunks_exact(length);
    whole.remainder().clone_into(last);
    last.resize(last.len().next_multiple_of(length), 0.0);
    whole.chain(last.chunks_exact(length))
}

/// The dot product of each atom of a block with `vector`.
#[inline(always)]
fn correlate<T: Real, S: Simd>(simd: S, block: &[f32], vector: &[Cell<T>]) -> [Lanes<T, S>; BLOCK] {
    let n = vector.len();
    let atoms = [&block[..n], &block[n..][..n], &block[2 * n..][..n], &block[3 * n..][..n]];
    let mut sums = [splat::<T, S>(simd, 0.0); BLOCK];
    for row in 0..n {
        let value = vector[row].get(simd);
        for (sum, atom) in sums.iter_mut().zip(atoms) {
            *sum = value.mul_add(splat::<T, S>(simd, atom[row]), *sum);
        }
    }
    sums
}

/// The share of `vector`, at most 1, whose correlation with every atom is within λ.
#[inline(always)]
fn feasible_share<T: Real, S: Simd>(
    simd: S,
    dictionary: &Dictionary,
    vector: &[Cell<T>],
    lambda: Lanes<T, S>,
) -> Lanes<T, S> {
    let mut largest = lambda;
    for block in blocks(dictionary, &mut Vec::new()) {
        for correlation in correlate(simd, block, vector) {
            largest = largest.max(correlation.abs());
        }
    }
    lambda / largest
}

/// A place in the active set. In lanes where it is free, its sign, coefficients and dual vector are zero.
#[derive(Clone, Copy, Default)]
struct Slot<T: Real> {
    atom: Cell<T>,
    sign: Cell<T>,
    beta: Cell<T>,
    delta: Cell<T>,
    /// The dual vector's dot product with the pivot.
    overlap: Cell<T>,
}

/// An atom's dot products with the residual at λ, were the active set to stay as it is, and with `u`.
#[derive(Clone, Copy, Default)]
struct Correlation<T: Real> {
    residual: Cell<T>,
    direction: Cell<T>,
}

/// The next change to the active set: the penalty at which it comes, and the atom or slot that it concerns.
struct Event<V> {
    penalty: V,
    which: V,
}

impl<V> Event<V> {
    #[inline(always)]
    fn never<S: Simd>(simd: S) -> Self
    where
        V: SimdFloat<S, Element: Real>,
    {
        let zero = V::splat(simd, 0.0.into());
        Self { penalty: zero, which: zero }
    }

    #[inline(always)]
    fn consider<S: Simd>(&mut self, penalty: V, which: V)
    where
        V: SimdFloat<S>,
    {
        self.which = penalty.simd_gt(self.penalty).select(which, self.which);
        self.penalty = self.penalty.max(penalty);
    }
}

/// How many times `change` a step added to `r` and to `u`.
struct Stride<V> {
    residual: V,
    direction: V,
}

/// The solver's state. It keeps its memory from one problem to the next.
#[derive(Default)]
pub(super) struct Lars<T: Real> {
    signal: Vec<Cell<T>>,
    residual: Vec<Cell<T>>,
    direction: Vec<Cell<T>>,
    /// The atom that joins, or the dual vector of the one that leaves.
    pivot: Vec<Cell<T>>,
    /// What `residual`, `direction` and the dual basis all change along in a step.
    change: Vec<Cell<T>>,
    slots: Vec<Slot<T>>,
    /// One vector for each slot.
    active: Vec<Cell<T>>,
    dual: Vec<Cell<T>>,
    correlations: Vec<Correlation<T>>,
    /// Each lane's loss is at least this.
    pub(super) lower: Cell<T>,
    /// The loss of each lane's code, once certified.
    pub(super) upper: Cell<T>,
    /// How far the code's true residual is from the path's, once certified.
    pub(super) drift: Cell<T>,
}

impl<T: Real> Lars<T> {
    /// Takes up to `T::LANES` signals. The other lanes hold zero, whose loss is zero.
    pub(super) fn load<'a>(&mut self, dimension: usize, signals: impl IntoIterator<Item = &'a [f32]>) {
        self.signal.clear();
        self.signal.resize(dimension, Cell::default());
        for (lane, signal) in signals.into_iter().enumerate() {
            for (cell, &value) in self.signal.iter_mut().zip(signal) {
                cell.set_lane(lane, value);
            }
        }
    }

    /// The atoms that a lane uses, with their coefficients.
    pub(super) fn code(&self, lane: usize, lambda: f32) -> impl Iterator<Item = (usize, f64)> {
        self.slots.iter().filter(move |slot| slot.sign.lane(lane) != 0.0).map(move |slot| {
            let size = slot.beta.lane(lane) - f64::from(lambda) * slot.delta.lane(lane);
            (slot.atom.lane(lane) as usize, slot.sign.lane(lane) * size)
        })
    }

    /// Sets `lower` to what the path's first step would give, for half the work.
    #[simd]
    pub(super) fn estimate<S: Simd>(&mut self, simd: S, dictionary: &Dictionary, lambda: f32) {
        let share = feasible_share(simd, dictionary, &self.signal, splat::<T, S>(simd, lambda));
        self.lower.set((share - share * share * T::from(0.5)) * dot(simd, &self.signal, &self.signal));
    }

    /// Follows the path down to `lambda`. It gives up, and returns false, once `lower` adds up to more than `ceiling`.
    #[simd]
    pub(super) fn solve<S: Simd>(
        &mut self,
        simd: S,
        dictionary: &Dictionary,
        lambda: f32,
        ceiling: f64,
    ) -> bool {
        let (zero, one) = (splat::<T, S>(simd, 0.0), splat::<T, S>(simd, 1.0));
        let lambda = splat::<T, S>(simd, lambda);
        self.reset(dictionary);
        let length = dot(simd, &self.signal, &self.signal).sqrt();
        let allowed = length.mul_add(splat::<T, S>(simd, T::NOISE), lambda);
        // The first step is a change along the signal itself, from r = 0 to r = x.
        let mut stride = Stride { residual: one, direction: zero };
        let mut last_penalty = splat::<T, S>(simd, 1e30);
        self.lower.set(zero);
        // Far more than any path takes; it only ends a cycle that rounding has caused.
        for _ in 0..50 + 12 * dictionary.dimension.min(dictionary.atom_count()) {
            let join = self.next_to_join(simd, dictionary, &stride, [lambda, allowed]);
            let leave = self.next_to_leave(simd, lambda);
            let penalty = join.penalty.max(leave.penalty).max(lambda);
            // The penalty rises only when rounding has led off the path, and off it the bound is void.
            let on_path = penalty.simd_le(last_penalty * T::from(1.0001));
            last_penalty = on_path.select(penalty, zero);
            let lower =
                on_path.select(self.dual_objective(simd, lambda / penalty, lambda), self.lower.get(simd));
            self.lower.set(lower);
            let moving = penalty.simd_gt(lambda) & !self.is_lost(simd);
            if !moving.any_true() {
                break;
            }
            if lower.reduce_sum().into() > ceiling {
                return false;
            }
            let leaving = moving & leave.penalty.simd_gt(join.penalty);
            let joining = moving & !leaving;
            let sign = self.pivot_on_atoms(simd, dictionary, joining, join.which, lambda);
            self.pivot_on_duals(simd, leaving, leave.which);
            let change_sq = self.orthogonalise(simd, joining);
            let sound = moving & change_sq.simd_gt(splat::<T, S>(simd, T::LEAST_NOVELTY.powi(2)));
            self.turn_away(simd, joining & !sound, join.which, lambda);
            let per_change_sq = sound.select(one / change_sq, zero);
            stride = self.update(simd, joining, per_change_sq);
            self.vacate(simd, leaving & sound, leave.which);
            self.occupy(simd, joining & sound, [join.which, sign], &stride, per_change_sq);
        }
        true
    }

    /// Sets `upper` and `drift`, and makes `lower` a bound that trusts none of the path's running sums.
    #[simd]
    pub(super) fn certify<S: Simd>(&mut self, simd: S, dictionary: &Dictionary, lambda: f32) {
        let lambda = splat::<T, S>(simd, lambda);
        self.pivot.copy_from_slice(&self.residual);
        add_scaled(simd, &mut self.pivot, lambda, &self.direction);
        // The coefficients have gathered more error than the residual, so they are first refined against it.
        self.measure_drift(simd, lambda);
        for (slot, dual) in self.slots.iter_mut().zip(self.dual.chunks_exact(self.signal.len())) {
            slot.beta.set(slot.beta.get(simd) + dot(simd, dual, &self.change));
        }
        self.measure_drift(simd, lambda);
        let shrink = feasible_share(simd, dictionary, &self.pivot, lambda);
        self.lower.set(self.dual_objective(simd, shrink, shrink * lambda));
    }

    /// Sets `upper` and `drift`, and leaves in `change` the code's true residual less the one in `pivot`.
    #[inline(always)]
    fn measure_drift<S: Simd>(&mut self, simd: S, lambda: Lanes<T, S>) {
        self.change.copy_from_slice(&self.signal);
        let mut penalty = splat::<T, S>(simd, 0.0);
        for (slot, atom) in self.slots.iter().zip(self.active.chunks_exact(self.signal.len())) {
            let size = slot.beta.get(simd) - lambda * slot.delta.get(simd);
            add_scaled(simd, &mut self.change, -size, atom);
            penalty = size.abs().mul_add(lambda, penalty);
        }
        self.upper.set(dot(simd, &self.change, &self.change).mul_add(splat::<T, S>(simd, 0.5), penalty));
        add_scaled(simd, &mut self.change, splat::<T, S>(simd, -1.0), &self.pivot);
        self.drift.set(dot(simd, &self.change, &self.change).sqrt());
    }

    #[inline(always)]
    fn reset(&mut self, dictionary: &Dictionary) {
        let n = self.signal.len();
        assert_eq!(n, dictionary.dimension, "signals and atoms have one length");
        self.residual.clone_from(&self.signal);
        self.change.clone_from(&self.signal);
        self.pivot.resize(n, Cell::default());
        self.direction.clear();
        self.direction.resize(n, Cell::default());
        self.correlations.clear();
        self.correlations.resize(dictionary.atom_count().next_multiple_of(BLOCK), Correlation::default());
        self.slots.clear();
        self.active.clear();
        self.dual.clear();
    }

    /// The lanes with more active atoms than can be independent. Rounding has spoilt their dual basis for good.
    #[inline(always)]
    fn is_lost<S: Simd>(&self, simd: S) -> Mask<T, S> {
        let zero = splat::<T, S>(simd, 0.0);
        !self.slots.get(self.signal.len()).map_or(zero, |extra| extra.sign.get(simd)).simd_eq(zero)
    }

    /// x·θ − ½‖θ‖² at θ = `of_residual`·r + `of_direction`·u: a bound on the loss while ‖Dᵀθ‖∞ ≤ λ.
    #[inline(always)]
    fn dual_objective<S: Simd>(
        &self,
        simd: S,
        of_residual: Lanes<T, S>,
        of_direction: Lanes<T, S>,
    ) -> Lanes<T, S> {
        let mut sum = splat::<T, S>(simd, 0.0);
        for ((x, r), u) in self.signal.iter().zip(&self.residual).zip(&self.direction) {
            let theta = r.get(simd).mul_add(of_residual, u.get(simd) * of_direction);
            sum = theta.mul_add(theta.mul_add(splat::<T, S>(simd, -0.5), x.get(simd)), sum);
        }
        sum
    }

    /// Brings the correlations up to date with the last step, and finds the first to reach the penalty.
    /// Only those count that would end above `allowed`, which keeps the active atoms and their twins out.
    #[inline(always)]
    fn next_to_join<S: Simd>(
        &mut self,
        simd: S,
        dictionary: &Dictionary,
        stride: &Stride<Lanes<T, S>>,
        [lambda, allowed]: [Lanes<T, S>; 2],
    ) -> Event<Lanes<T, S>> {
        let one = splat::<T, S>(simd, 1.0);
        let mut first = Event::never(simd);
        let mut index = splat::<T, S>(simd, 0.0);
        let final_stride = stride.direction.mul_add(lambda, stride.residual);
        for (block, known) in
            blocks(dictionary, &mut Vec::new()).zip(self.correlations.chunks_exact_mut(BLOCK))
        {
            for (change, known) in correlate(simd, block, &self.change).into_iter().zip(known) {
                let residual = change.mul_add(final_stride, known.residual.get(simd));
                let direction = change.mul_add(stride.direction, known.direction.get(simd));
                known.residual.set(residual);
                known.direction.set(direction);
                let slope = (-direction).mul_add(one.copysign(residual), one).max(T::from(1e-12));
                first.consider((residual.abs() - allowed) / slope, index);
                index += one;
            }
        }
        Event { penalty: first.penalty + lambda, ..first }
    }

    /// Finds the first coefficient to shrink to zero. One that rounding has taken past zero goes at once.
    #[inline(always)]
    fn next_to_leave<S: Simd>(&self, simd: S, lambda: Lanes<T, S>) -> Event<Lanes<T, S>> {
        let zero = splat::<T, S>(simd, 0.0);
        let mut first = Event::never(simd);
        for (index, slot) in self.slots.iter().enumerate() {
            let delta = slot.delta.get(simd);
            let at_end = slot.beta.get(simd) - lambda * delta;
            let penalty = at_end.simd_lt(zero).select(at_end / delta.min(T::from(-1e-12)) + lambda, zero);
            first.consider(penalty, splat::<T, S>(simd, index as f32));
        }
        first
    }

    /// Makes each joining atom the pivot, turned to point along the residual, and returns the signs.
    #[inline(always)]
    fn pivot_on_atoms<S: Simd>(
        &mut self,
        simd: S,
        dictionary: &Dictionary,
        joining: Mask<T, S>,
        indices: Lanes<T, S>,
        lambda: Lanes<T, S>,
    ) -> Lanes<T, S> {
        for (lane, index) in indices.to_array().as_ref().iter().enumerate() {
            for (cell, &value) in self.pivot.iter_mut().zip(dictionary.atom((*index).into() as u32 as usize))
            {
                cell.set_lane(lane, value);
            }
        }
        let at_end =
            dot(simd, &self.pivot, &self.direction).mul_add(lambda, dot(simd, &self.pivot, &self.residual));
        let sign = splat::<T, S>(simd, 1.0).copysign(at_end);
        let sign = joining.select(sign, splat::<T, S>(simd, 0.0));
        for cell in &mut self.pivot {
            cell.set(cell.get(simd) * sign);
        }
        sign
    }

    #[inline(always)]
    fn pivot_on_duals<S: Simd>(&mut self, simd: S, leaving: Mask<T, S>, slots: Lanes<T, S>) {
        for (slot, dual) in self.dual.chunks_exact(self.signal.len()).enumerate() {
            let here = leaving & slots.simd_eq(splat::<T, S>(simd, slot as f32));
            if here.any_true() {
                copy_where(simd, here, &mut self.pivot, dual);
            }
        }
    }

    /// Sets `change` to what is new in a joining atom, or to a leaving dual, and returns its squared length.
    #[inline(always)]
    fn orthogonalise<S: Simd>(&mut self, simd: S, joining: Mask<T, S>) -> Lanes<T, S> {
        let (n, zero) = (self.signal.len(), splat::<T, S>(simd, 0.0));
        self.change.copy_from_slice(&self.pivot);
        for (slot, dual) in self.slots.iter_mut().zip(self.dual.chunks_exact(n)) {
            slot.overlap.set(dot(simd, dual, &self.pivot));
        }
        for (slot, atom) in self.slots.iter().zip(self.active.chunks_exact(n)) {
            add_scaled(simd, &mut self.change, joining.select(-slot.overlap.get(simd), zero), atom);
        }
        let change_sq = dot(simd, &self.change, &self.change);
        // When little is new in an atom, cancellation has left much of the old in it: a second pass takes that out.
        let is_slight = joining & change_sq.simd_lt(splat::<T, S>(simd, 0.003));
        if !is_slight.any_true() {
            return change_sq;
        }
        for ((slot, dual), atom) in
            self.slots.iter_mut().zip(self.dual.chunks_exact(n)).zip(self.active.chunks_exact(n))
        {
            let remnant = is_slight.select(dot(simd, dual, &self.change), zero);
            slot.overlap.set(slot.overlap.get(simd) + remnant);
            add_scaled(simd, &mut self.change, -remnant, atom);
        }
        dot(simd, &self.change, &self.change)
    }

    /// An atom in the span of the active ones cannot be beyond λ; what called it in was rounding error.
    #[inline(always)]
    fn turn_away<S: Simd>(&mut self, simd: S, lanes: Mask<T, S>, atoms: Lanes<T, S>, lambda: Lanes<T, S>) {
        if lanes.any_true() {
            for lane in (0..T::LANES).filter(|&lane| lanes.test(lane)) {
                let correlation = &mut self.correlations[atoms[lane].into() as usize].residual;
                let here = lanes & atoms.simd_eq(atoms[lane]);
                correlation.set(here.select(lambda.copysign(correlation.get(simd)), correlation.get(simd)));
            }
        }
    }

    /// The rank-one update. Lanes that stand still have a `per_change_sq` of zero.
    #[inline(always)]
    fn update<S: Simd>(
        &mut self,
        simd: S,
        joining: Mask<T, S>,
        per_change_sq: Lanes<T, S>,
    ) -> Stride<Lanes<T, S>> {
        let (zero, one) = (splat::<T, S>(simd, 0.0), splat::<T, S>(simd, 1.0));
        let explained = dot(simd, &self.change, &self.residual);
        let stride = Stride {
            residual: joining.select(-explained, dot(simd, &self.change, &self.signal) - explained)
                * per_change_sq,
            direction: (joining.select(one, zero) - dot(simd, &self.pivot, &self.direction)) * per_change_sq,
        };
        add_scaled(simd, &mut self.residual, stride.residual, &self.change);
        add_scaled(simd, &mut self.direction, stride.direction, &self.change);
        // The others give up what a joining atom takes over, and take up the share of a leaving one.
        let handover = joining.select(one, -one);
        for (slot, dual) in self.slots.iter_mut().zip(self.dual.chunks_exact_mut(self.signal.len())) {
            let overlap = slot.overlap.get(simd);
            add_scaled(simd, dual, -overlap * per_change_sq, &self.change);
            slot.beta.set((overlap * handover).mul_add(stride.residual, slot.beta.get(simd)));
            slot.delta.set((-overlap * handover).mul_add(stride.direction, slot.delta.get(simd)));
        }
        stride
    }

    #[inline(always)]
    fn vacate<S: Simd>(&mut self, simd: S, leaving: Mask<T, S>, slots: Lanes<T, S>) {
        let zero = splat::<T, S>(simd, 0.0);
        let duals = self.dual.chunks_exact_mut(self.signal.len());
        for (index, (slot, dual)) in self.slots.iter_mut().zip(duals).enumerate() {
            let here = leaving & slots.simd_eq(splat::<T, S>(simd, index as f32));
            if here.any_true() {
                for cell in dual.iter_mut().chain([&mut slot.sign, &mut slot.beta, &mut slot.delta]) {
                    cell.set(here.select(zero, cell.get(simd)));
                }
            }
        }
    }

    /// Puts each joining atom into its lane's first free slot.
    #[inline(always)]
    fn occupy<S: Simd>(
        &mut self,
        simd: S,
        mut homeless: Mask<T, S>,
        [atom, sign]: [Lanes<T, S>; 2],
        stride: &Stride<Lanes<T, S>>,
        per_change_sq: Lanes<T, S>,
    ) {
        let n = self.signal.len();
        let mut index = 0;
        while homeless.any_true() {
            if index == self.slots.len() {
                self.slots.push(Slot::default());
                self.active.resize((index + 1) * n, Cell::default());
                self.dual.resize((index + 1) * n, Cell::default());
            }
            let slot = &mut self.slots[index];
            let here = homeless & slot.sign.get(simd).simd_eq(splat::<T, S>(simd, 0.0));
            if here.any_true() {
                let cells = [&mut slot.atom, &mut slot.sign, &mut slot.beta, &mut slot.delta];
                for (cell, value) in cells.into_iter().zip([atom, sign, -stride.residual, stride.direction]) {
                    cell.set(here.select(value, cell.get(simd)));
                }
                copy_where(simd, here, &mut self.active[index * n..], &self.pivot);
                let scale = here.select(per_change_sq, splat::<T, S>(simd, 0.0));
                add_scaled(simd, &mut self.dual[index * n..], scale, &self.change);
                homeless &= !here;
            }
            index += 1;
        }
    }
}
