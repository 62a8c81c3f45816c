//! Starting: migrations, servers that cannot keep the promises, and TLS.

use std::process::Command;

use futures_util::future::join_all;
use hailwire_store::{PostgresStore, StoreError};
use hailwire_test_postgres::{Database, Server};
use tempfile::TempDir;

use super::node;

async fn failure(url: &str) -> Option<String> {
    PostgresStore::connect(url).await.err().as_ref().map(StoreError::to_string)
}

#[tokio::test]
async fn nodes_that_start_together_migrate_once_and_refuse_a_newer_format() {
    let Some(database) = Database::create() else { return };
    let url = database.url();
    assert_eq!(join_all((0..6).map(|_| failure(&url))).await, vec![None; 6]);
    assert_eq!(database.sql("SELECT count(*) FROM hailwire_format"), "1");

    database.sql("INSERT INTO hailwire_format VALUES (9999)");
    assert!(failure(&url).await.unwrap().contains("format 9999, from a newer Hailwire"));
}

#[tokio::test]
async fn a_failure_to_connect_names_its_cause_and_not_the_password() {
    let Some(database) = Database::create() else { return };
    let url = database.url().replace("postgres@", "nobody:hunter2@");
    let failure = failure(&url).await.unwrap();
    assert!(failure.contains("\"nobody\" does not exist") && !failure.contains("hunter2"));
}

#[tokio::test]
async fn a_database_must_be_able_to_hold_all_text() {
    let Some(server) = Server::start(&[]) else { return };
    let with_encoding = |name: &str| {
        server.sql(&format!(
            "CREATE DATABASE {name} ENCODING '{name}' TEMPLATE template0 {}",
            if server.sql("SHOW server_version_num").as_str() >= "150000" {
                "LOCALE_PROVIDER libc"
            } else {
                ""
            }
        ));
        hailwire_test_postgres::url(server.port(), name)
    };
    assert!(failure(&with_encoding("latin1")).await.unwrap().contains("UTF8"));

    // This is what `initdb` chooses where no locale is set.
    let world = node(&with_encoding("sql_ascii")).await;
    let [alice] = world.agents(["alice"]).await;
    world.revise(alice, |details| details.profile.description = "翻译 перевод".into()).await;
    let search = hailwire_store::Search::new("译 пере");
    let lookup = hailwire_store::DirectoryLookup { search, limit: 1, ..Default::default() };
    assert_eq!(world.store.directory(lookup).await.unwrap()[0].description, "翻译 перевод");
}

#[tokio::test]
async fn tls_is_as_strict_as_the_url_asks() {
    let Some(server) = Server::start(&[]) else { return };
    let folder = TempDir::new().unwrap();
    let certify = |name: &str, options: &str| {
        let request = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
             -keyout {name}.key -out {name}.crt {options}"
        );
        let mut openssl = Command::new("openssl");
        let made = openssl.args(request.split_whitespace()).current_dir(&folder).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        folder.path().join(format!("{name}.crt")).display().to_string()
    };
    let (root, stranger) = (certify("root", ""), certify("stranger", ""));
    let leaf = "-CA root.crt -CAkey root.key -addext basicConstraints=CA:FALSE";
    let own = certify("server", &format!("{leaf} -addext subjectAltName=DNS:db.test"));
    let client = certify("postgres", leaf);
    let connects = async |host: &str, options: &str| {
        let port = server.port();
        let url =
            format!("postgres://postgres@{host}:{port}/postgres?hostaddr=127.0.0.1&{options}");
        failure(&url).await.is_none()
    };
    assert!(!connects("db.test", "sslmode=require").await, "the server has no TLS yet");

    let require = |method: &str| {
        let rules = folder.path().join("pg_hba.conf");
        std::fs::write(&rules, format!("hostssl all all 127.0.0.1/32 {method}\n")).unwrap();
        server.add_file("pg_hba.conf", &rules);
        server.reconfigure(&["ssl = on", "ssl_ca_file = 'root.crt'"]);
    };
    for name in ["server.crt", "server.key", "root.crt"] {
        server.add_file(name, &folder.path().join(name));
    }
    require("trust");
    for (host, options, expected) in [
        ("db.test", String::new(), true),
        ("db.test", "sslmode=disable".into(), false),
        ("other.test", "sslmode=require".into(), true),
        ("db.test", format!("sslmode=require&sslrootcert={stranger}"), false),
        ("other.test", format!("sslmode=verify-ca&sslrootcert={root}"), true),
        ("db.test", format!("sslmode=verify-full&sslrootcert={root}"), true),
        ("db.test", format!("sslmode=verify-full&sslrootcert={own}"), true),
        ("other.test", format!("sslmode=verify-full&sslrootcert={root}"), false),
        ("other.test", format!("sslrootcert={own}"), false),
        ("db.test", "sslmode=verify-full".into(), false),
    ] {
        assert_eq!(connects(host, &options).await, expected, "{host} with {options}");
    }

    require("cert");
    let key = client.replace(".crt", ".key");
    assert!(!connects("db.test", "sslmode=require").await);
    assert!(connects("db.test", &format!("sslcert={client}&sslkey={key}")).await);
}
