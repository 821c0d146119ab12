//! Telmate's pool, and its data source for HA groups.

use stead_provider::schema::Nesting;
use stead_pve::Expected;
use stead_pve::objects::access::POOL;
use stead_pve::objects::cluster::HA_GROUP;

use super::Release;
use crate::catalog::Catalog;
use crate::plain::{Plain, blocks, expect, flags, lists, texts};

pub(super) fn register(catalog: Catalog, release: Release) -> Catalog {
    let comment = match release {
        Release::Three => texts("comment").default("Managed by Terraform."),
        _ => texts("comment"),
    };
    let timeouts =
        blocks("timeouts=", Nesting::Single, [texts("create= default= delete= read= update=")]);
    let pool = Plain {
        refine: |session, request, _| expect(session, request, Expected::Pool, "poolid"),
        ..Plain::new(
            &POOL,
            "pools/{poolid}",
            [texts("poolid").required(), comment.when_unset(""), timeouts],
        )
        .legacy()
    };
    let catalog = catalog.resource("proxmox_pool", pool.build());
    if release.is_two() {
        return catalog;
    }
    let group =
        [texts("group_name=group comment type"), lists("nodes"), flags("nofailback restricted")];
    let group = Plain::new(&HA_GROUP, "{group}", group).legacy().lookup("group_name", "");
    catalog.data_source("proxmox_ha_groups", group.build())
}
