import pytest

from cuewatch_core.evidence_store import EvidenceBucket, StorageError

pytestmark = pytest.mark.slow


def test_the_check_leaves_nothing_behind_and_fails_on_a_bucket_that_can_only_be_read(s3):
    bucket = EvidenceBucket(s3.settings())
    bucket.check()
    assert bucket.listing() == []
    with pytest.raises(StorageError):
        EvidenceBucket(s3.settings(access_key="reader")).check()
