//! nginx with nchan: a publish to a channel in memory, and the long poll that receives it.

use std::path::Path;

use anyhow::Result;
use bytes::Bytes;

use crate::http::{self, Http};
use crate::load::{self, Extent, Measured, PAYLOAD_BYTES};
use crate::server::{Server, Site};

pub async fn start(peers: &Path) -> Result<Server> {
    let site = Site::new()?;
    let module = peers.canonicalize()?.join("debian/usr/lib/nginx/modules/ngx_nchan_module.so");
    let (module, address, config, folder) =
        (module.display(), site.address, site.path("nginx.conf"), site.path(""));
    let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {kind};"));
    let text = format!(
        "load_module {module}; daemon off; master_process off; pid nginx.pid;
         events {{ worker_connections 16384; }}
         http {{
           access_log off; keepalive_requests 100000000; {}
           server {{
             listen {address} backlog=4096;
             location ~ ^/(\\w+)$ {{ nchan_pubsub; nchan_channel_id $1; nchan_message_buffer_length 1; }}
           }}
         }}",
        scratch.concat()
    );
    std::fs::write(&config, text)?;
    site.launch(&peers.join("bin/nginx"), &["-p", &folder, "-e", "stderr", "-c", &config], &[])
        .await
}

pub async fn measure(peers: &Path, extent: Extent) -> Result<Measured> {
    let (server, payload) = (start(peers).await?, Bytes::from(load::text(PAYLOAD_BYTES)));
    let connect =
        async || Ok((Http::connect(server.address()).await?, format!("/{}", load::text(12))));
    let pass = async |(http, channel): &mut (Http, String)| {
        http.call(http::post(channel, payload.clone())?).await?;
        http.call(http::get(channel)?).await.map(drop)
    };
    load::drive(&server, &mut load::clients(connect).await?, extent, pass).await
}
