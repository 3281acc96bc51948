package contract

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

const lastBody = "three"

func (s *suite) scratchKey() string { return s.Identity().Key("scratch") }

func (s *suite) scratchObject(ctx context.Context) (aws.Object, error) {
	object, err := s.client.Object(ctx, s.Identity().Storage, s.scratchKey())
	if object == nil {
		return aws.Object{}, err
	}
	return *object, nil
}

func (s *suite) putObject(ctx context.Context) error {
	p := s.Identity()
	put := func(body string, overwrite bool) error {
		return s.client.PutObject(ctx, p.Storage, aws.Upload{Key: s.scratchKey(), Owner: p.Owner(), Body: []byte(body), Overwrite: overwrite})
	}
	object, err := s.scratchObject(ctx)
	if err := equal("a missing object", aws.Object{}, object, err); err != nil {
		return err
	}
	if err := put("one", false); err != nil {
		return err
	}
	if err := refused("a second write", put("two", false), aws.IsAlreadyExists); err != nil {
		return err
	}
	if err := put(lastBody, true); err != nil {
		return err
	}
	object, err = s.scratchObject(ctx)
	return equal("the object", aws.Object{SHA256: object.SHA256, Size: int64(len(lastBody)), Owner: p.Owner(), KMS: p.Storage.KMSKeyID != "", Expires: object.Expires, Stamp: object.Stamp}, object, err)
}

func (s *suite) checksum(ctx context.Context) error {
	object, err := s.scratchObject(ctx)
	return equal("the checksum", fmt.Sprintf("%x", sha256.Sum256([]byte(lastBody))), object.SHA256, err)
}

func (s *suite) versionOwner(ctx context.Context) error {
	p := s.Identity()
	versions, err := s.client.ObjectVersions(ctx, p.Storage, s.scratchKey())
	if err := equal("whether a version is listed", true, len(versions) > 0, err); err != nil {
		return err
	}
	owner, err := s.client.VersionOwner(ctx, p.Storage, versions[len(versions)-1])
	return equal("the owner", p.Owner(), owner, err)
}

func (s *suite) objectListing(ctx context.Context) error {
	p := s.Identity()
	object, err := s.scratchObject(ctx)
	listed := s.client.Objects(ctx, p.Storage, p.ClusterPrefix(), 0).Items[s.scratchKey()]
	return equal("whether the two agree", true, listed == object.Stamp, err)
}

func (s *suite) wrongOwner(ctx context.Context) error {
	storage := s.Identity().Storage
	storage.BucketOwner = "000000000000"
	_, err := s.client.Object(ctx, storage, s.scratchKey())
	return refused("the read", err, aws.IsAccessDenied)
}

func (s *suite) lifecycle(ctx context.Context) error {
	rules, err := s.client.ExpiringRules(ctx, s.Identity().Storage, s.scratchKey())
	if err := equal("rules that would", nil, rules, err); err != nil {
		return err
	}
	object, err := s.scratchObject(ctx)
	return equal("whether S3 gives the object an expiry", false, object.Expires, err)
}
