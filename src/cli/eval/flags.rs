//! The flags that choose the protocols, the methods and their settings.

use std::num::NonZero;
use std::str::FromStr;
use std::sync::LazyLock;

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};

use crate::cli::Usage;
use crate::eval::{Contender, Protocol};
use crate::library::{MethodName, Recipe};
use crate::methods::{CategoryRule, Cues};

/// A value of `--protocol`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ProtocolFlag {
    Views(Protocol),
    Scenes,
}

impl ProtocolFlag {
    pub fn of_views(self) -> Option<Protocol> {
        match self {
            Self::Views(protocol) => Some(protocol),
            Self::Scenes => None,
        }
    }
}

impl ValueEnum for ProtocolFlag {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<ProtocolFlag>> = LazyLock::new(|| {
            let of_views = Protocol::value_variants().iter().copied().map(ProtocolFlag::Views);
            of_views.chain([ProtocolFlag::Scenes]).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Views(protocol) => protocol.to_possible_value(),
            Self::Scenes => Some(
                PossibleValue::new("scenes").help("End to end: find and name the objects in whole frames"),
            ),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum Choice {
    Fused,
    Covariance,
    /// The nearest view under the log-Euclidean distance between covariances
    LogEuclidean,
    Nic,
    EbLocal,
    Idl,
    IdlSparse,
    /// Every one of these
    All,
}

impl Choice {
    const NAMED: [(Self, MethodName); 6] = [
        (Self::Fused, MethodName::Fused),
        (Self::Covariance, MethodName::Covariance),
        (Self::Nic, MethodName::Nic),
        (Self::EbLocal, MethodName::EbLocal),
        (Self::Idl, MethodName::Idl),
        (Self::IdlSparse, MethodName::IdlSparse),
    ];

    pub fn of(name: MethodName) -> Self {
        Self::NAMED.into_iter().find(|named| named.1 == name).map_or(Self::Fused, |named| named.0)
    }

    pub fn contender(self, recipe: &Recipe, cues: Cues) -> anyhow::Result<Contender> {
        let mut recipe = recipe.clone();
        (recipe.covariance.cues, recipe.distance.cues) = (cues, cues);
        Ok(match Self::NAMED.into_iter().find(|named| named.0 == self) {
            Some((_, name)) => Contender::new(&Recipe { name, ..recipe })?,
            None => Contender::log_euclidean(recipe.covariance),
        })
    }

    /// Gives the method a λ. False if it has none.
    fn set_lambda(self, recipe: &mut Recipe, lambda: f32) -> bool {
        match self {
            Self::Covariance => recipe.covariance.lambda = lambda,
            Self::EbLocal => recipe.distance.eb_local_lambda = Some(lambda),
            Self::Idl => recipe.distance.idl_lambda = Some(lambda),
            Self::IdlSparse => recipe.distance.idl_sparse_lambda = Some(lambda),
            _ => return false,
        }
        true
    }
}

/// A λ, for one method or for all.
#[derive(Clone, Copy)]
struct Lambda(Option<Choice>, f32);

impl FromStr for Lambda {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (method, number) =
            text.split_once('=').map_or((None, text), |(method, number)| (Some(method), number));
        let lambda = number.trim().parse().ok().filter(|lambda| (1e-6..=1e6).contains(lambda));
        Ok(Self(
            method.map(|method| Choice::from_str(method.trim(), true)).transpose()?,
            lambda.ok_or("λ is a number from 0.000001 to 1000000")?,
        ))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Methods")]
pub(super) struct MethodFlags {
    /// One or more, with commas [default: the paper's or the study's, or else the config's]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    method: Vec<Choice>,
    /// Do not use DINOv2, even if it is installed
    #[arg(long)]
    no_model: bool,
    /// The features that the papers' methods use
    #[arg(long, default_value = "both", ignore_case = true)]
    pub cues: Cues,
    /// λ, for every method or for one, as in idl=0.3,eb-local=1 [default: 0.15 for covariance; the others choose
    /// theirs on the training views]
    #[arg(long, value_delimiter = ',', value_name = "[METHOD=]X")]
    lambda: Vec<Lambda>,
    /// covariance: atoms in an object's dictionary [default: 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    object_atoms: Option<u16>,
    /// covariance: atoms in each of a category's dictionaries [default: 256]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    category_atoms: Option<u16>,
    /// covariance: how the two feature sets choose a category [default: votes]
    #[arg(long, value_name = "RULE", ignore_case = true)]
    category_rule: Option<CategoryRule>,
    /// nic: how many of the nearest objects vote for a category [default: 1]
    #[arg(long, value_name = "K")]
    nic_instances: Option<NonZero<usize>>,
    /// eb-local: how many views of its own label are drawn near to each view [default: 10]
    #[arg(long, value_name = "K")]
    eb_local_neighbours: Option<NonZero<usize>>,
}

impl MethodFlags {
    /// The methods that were asked for, or else `usual`.
    pub fn choices(&self, usual: &[Choice]) -> Result<Vec<Choice>, Usage> {
        let asked = if self.method.is_empty() { usual } else { &self.method };
        let is_asked = |choice: &Choice| {
            *choice != Choice::All && (asked.contains(choice) || asked.contains(&Choice::All))
        };
        let choices: Vec<Choice> = Choice::value_variants().iter().copied().filter(is_asked).collect();
        if self.cues != Cues::Both && choices == [Choice::Fused] {
            return Err(Usage("--cues is for the papers' methods; name one with --method".into()));
        }
        Ok(choices)
    }

    /// The config's `recipe`, with what the flags change.
    pub fn settings(&self, mut recipe: Recipe, choices: &[Choice]) -> Result<Recipe, Usage> {
        recipe.model.enabled &= !self.no_model;
        let Recipe { covariance, distance, .. } = &mut recipe;
        covariance.object_atoms = self.object_atoms.map_or(covariance.object_atoms, usize::from);
        covariance.category_atoms = self.category_atoms.map_or(covariance.category_atoms, usize::from);
        covariance.category_rule = self.category_rule.unwrap_or(covariance.category_rule);
        distance.nic_instances = self.nic_instances.unwrap_or(distance.nic_instances);
        distance.eb_local_neighbours = self.eb_local_neighbours.unwrap_or(distance.eb_local_neighbours);
        distance.cues = self.cues;
        for &Lambda(method, lambda) in &self.lambda {
            let meant = choices.iter().filter(|&&choice| method.is_none_or(|method| method == choice));
            if meant.filter(|choice| choice.set_lambda(&mut recipe, lambda)).count() == 0 {
                let help = "covariance, eb-local, idl and idl-sparse have one";
                return Err(Usage(format!("--lambda {lambda} is for no method that is run; {help}")));
            }
        }
        Ok(recipe)
    }
}
