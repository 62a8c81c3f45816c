//! Files on mail and in rooms.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{FileId, Sha256, Timestamp};

/// A file on a message. It is part of the signed request, so its hash is signed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    /// The id that its upload was given.
    pub id: FileId,
    /// The hash of the uploaded bytes.
    pub sha256: Sha256,
    /// How many they are.
    pub size: u64,
    /// The sender's name for it. A sealed message keeps this inside the seal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// A file that is on disk.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Uploaded {
    /// Its id.
    pub id: FileId,
    /// The hash of its bytes.
    pub sha256: Sha256,
    /// How many they are.
    pub size: u64,
    /// Where to fetch it. A room's file needs no credentials.
    pub url: String,
    /// When it is deleted, unless a message uses it or its room ends first.
    pub expires_at: Timestamp,
}

/// Where a room's file goes.
#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RoomUploadQuery {
    /// The room's code or link.
    pub code: String,
    /// The name that a download suggests.
    pub name: Option<String>,
}
