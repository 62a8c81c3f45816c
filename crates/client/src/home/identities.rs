//! The identities in a home, and the rule by which one is chosen: never by a guess.

use std::path::Path;

use hailwire_protocol::{Handle, RelayUrl};
use serde::{Deserialize, Serialize};

use super::{Home, Shelf};
use crate::{Error, Identity, Result};

const IDENTITIES: &str = "identities";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct HeldIdentity {
    relay: RelayUrl,
    #[serde(flatten)]
    pub identity: Identity,
    /// False until the relay has taken the registration, and after the agent is closed.
    pub in_use: bool,
}

impl Home {
    /// Every registered identity, with its relay.
    pub fn identities(&self) -> Result<Vec<(RelayUrl, Handle)>> {
        let mut all = Vec::new();
        for folder in self.relay_folders()? {
            let held = self.identities_in(&folder)?.into_iter();
            all.extend(held.map(|held| (held.relay, held.identity.handle())));
        }
        Ok(all)
    }

    fn identities_in(&self, relay_folder: &Path) -> Result<Vec<HeldIdentity>> {
        let mut held: Vec<HeldIdentity> = self.read_all(&relay_folder.join(IDENTITIES))?;
        held.retain(|held| held.in_use);
        Ok(held)
    }
}

impl Shelf<'_> {
    pub fn choose_identity(self, named: Option<Handle>) -> Result<Identity> {
        let mut held = match named {
            Some(handle) => {
                let held = self.home.read::<HeldIdentity>(&self.record_of(IDENTITIES, handle))?;
                held.into_iter().filter(|held| held.in_use).collect()
            }
            None => self.home.identities_in(&self.folder())?,
        };
        if held.len() > 1 {
            let handles = held.iter().map(|held| held.identity.handle());
            return Err(Error::SeveralIdentities(handles.collect()));
        }
        held.pop().map(|held| held.identity).ok_or_else(|| self.no_identity(named))
    }

    pub fn no_identity(self, wanted: Option<Handle>) -> Error {
        // These only make the advice better, so a home that cannot be listed adds none.
        let all = self.home.identities().unwrap_or_default();
        let (here, elsewhere): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|(url, _)| url == self.url);
        let mut elsewhere: Vec<_> = elsewhere.into_iter().map(|(url, _)| url).collect();
        elsewhere.dedup();
        let known = here.into_iter().map(|(_, handle)| handle).collect();
        Error::NoIdentity { url: self.url.clone(), wanted, known, elsewhere }
    }

    pub fn identity_or_new(self, handle: Handle) -> Result<HeldIdentity> {
        self.home.update(&self.record_of(IDENTITIES, handle), |held| {
            Ok(held.unwrap_or_else(|| HeldIdentity {
                relay: self.url.clone(),
                identity: Identity::generate(handle),
                in_use: false,
            }))
        })
    }

    pub fn change_identity(
        self,
        handle: Handle,
        mut change: impl FnMut(&mut Identity),
    ) -> Result<Identity> {
        Ok(self.change_held(handle, |held| change(&mut held.identity))?.identity)
    }

    pub fn set_in_use(self, handle: Handle, in_use: bool) -> Result<()> {
        self.change_held(handle, |held| held.in_use = in_use).map(drop)
    }

    fn change_held(
        self,
        handle: Handle,
        mut change: impl FnMut(&mut HeldIdentity),
    ) -> Result<HeldIdentity> {
        self.home.update(&self.record_of(IDENTITIES, handle), |held| {
            let mut held = held.ok_or_else(|| self.no_identity(Some(handle)))?;
            change(&mut held);
            Ok(held)
        })
    }
}
