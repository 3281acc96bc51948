package aws

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// ownerMetadata names an object's owner. Unlike a tag, it comes with every HEAD.
const ownerMetadata = "nodepool-owner"

// An Object is what S3 says of an object without sending it.
type Object struct {
	// SHA256 is in hex. It is empty if the object was stored without one.
	SHA256 string
	Size   int64
	Owner  string
	// KMS is true if a KMS key encrypts it.
	KMS bool
	// Expires is true if a lifecycle rule will delete it.
	Expires bool
	Stamp   Stamp
}

// A Stamp tells one upload to a key from the next.
type Stamp struct {
	ETag string
	// Modified is in seconds, since a HEAD has no more.
	Modified int64
}

func stampOf(etag *string, modified *time.Time) Stamp {
	return Stamp{awssdk.ToString(etag), awssdk.ToTime(modified).Unix()}
}

// Object returns the current object at a key, or nil if there is none.
func (c *Client) Object(ctx context.Context, at api.Storage, key string) (*Object, error) {
	return c.head(ctx, &s3.HeadObjectInput{Bucket: &at.Bucket, Key: &key, ExpectedBucketOwner: &at.BucketOwner, ChecksumMode: types.ChecksumModeEnabled})
}

// VersionOwner returns the owner of one version of an object, if it has one.
func (c *Client) VersionOwner(ctx context.Context, at api.Storage, v ObjectVersion) (string, error) {
	object, err := c.head(ctx, &s3.HeadObjectInput{Bucket: &at.Bucket, Key: &v.Key, VersionId: &v.ID, ExpectedBucketOwner: &at.BucketOwner})
	if object == nil {
		return "", err
	}
	return object.Owner, nil
}

func (c *Client) head(ctx context.Context, in *s3.HeadObjectInput) (*Object, error) {
	out, err := c.s3.HeadObject(ctx, in)
	if err != nil {
		return nil, unlessNotFound(err)
	}
	sum, _ := base64.StdEncoding.DecodeString(awssdk.ToString(out.ChecksumSHA256))
	return &Object{
		SHA256:  hex.EncodeToString(sum),
		Size:    awssdk.ToInt64(out.ContentLength),
		Owner:   out.Metadata[ownerMetadata],
		KMS:     strings.HasPrefix(string(out.ServerSideEncryption), string(types.ServerSideEncryptionAwsKms)),
		Expires: awssdk.ToString(out.Expiration) != "",
		Stamp:   stampOf(out.ETag, out.LastModified),
	}, nil
}

// An Upload is an object to store.
type Upload struct {
	Key   string
	Owner string
	Body  []byte
	// Overwrite replaces an object. Without it, one that exists is an error for
	// which IsAlreadyExists is true.
	Overwrite bool
}

// PutObject stores an encrypted object, with a checksum that S3 verifies.
func (c *Client) PutObject(ctx context.Context, at api.Storage, u Upload) error {
	sum := sha256.Sum256(u.Body)
	in := &s3.PutObjectInput{
		Bucket: &at.Bucket, Key: &u.Key, ExpectedBucketOwner: &at.BucketOwner,
		Body:              bytes.NewReader(u.Body),
		ChecksumAlgorithm: types.ChecksumAlgorithmSha256,
		ChecksumSHA256:    new(base64.StdEncoding.EncodeToString(sum[:])),
		Metadata:          map[string]string{ownerMetadata: u.Owner},
	}
	if at.KMSKeyID != "" { // Otherwise the bucket's default applies, and every bucket has one.
		in.ServerSideEncryption, in.SSEKMSKeyId = types.ServerSideEncryptionAwsKms, &at.KMSKeyID
	}
	if !u.Overwrite {
		in.IfNoneMatch = new("*")
	}
	_, err := c.s3.PutObject(ctx, in)
	return err
}

// An ObjectVersion is one version of an object. In a bucket without versioning,
// each object has one.
type ObjectVersion struct {
	Key      string
	ID       string
	Modified time.Time
	// Marker is true for a delete marker, which has no content.
	Marker bool
}

// ObjectVersions lists every version under a prefix. A missing bucket has none.
func (c *Client) ObjectVersions(ctx context.Context, at api.Storage, prefix string) ([]ObjectVersion, error) {
	var versions []ObjectVersion
	pages := s3.NewListObjectVersionsPaginator(c.s3, &s3.ListObjectVersionsInput{Bucket: &at.Bucket, Prefix: &prefix, ExpectedBucketOwner: &at.BucketOwner})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, unlessNotFound(err)
		}
		for _, v := range page.Versions {
			versions = append(versions, ObjectVersion{Key: awssdk.ToString(v.Key), ID: awssdk.ToString(v.VersionId), Modified: awssdk.ToTime(v.LastModified)})
		}
		for _, m := range page.DeleteMarkers {
			versions = append(versions, ObjectVersion{Key: awssdk.ToString(m.Key), ID: awssdk.ToString(m.VersionId), Modified: awssdk.ToTime(m.LastModified), Marker: true})
		}
	}
	return versions, nil
}

// DeleteObjectVersions removes versions for good. A plain delete would only hide
// a secret behind a marker.
func (c *Client) DeleteObjectVersions(ctx context.Context, at api.Storage, versions []ObjectVersion) error {
	for _, v := range versions {
		_, err := c.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &at.Bucket, Key: &v.Key, VersionId: &v.ID, ExpectedBucketOwner: &at.BucketOwner})
		if err := unlessNotFound(err); err != nil {
			return fmt.Errorf("cannot delete %s: %w", v.Key, err)
		}
	}
	return nil
}

// ExpiringRules returns the IDs of the lifecycle rules that would delete, or
// archive, a current object under a prefix.
func (c *Client) ExpiringRules(ctx context.Context, at api.Storage, prefix string) ([]string, error) {
	out, err := c.s3.GetBucketLifecycleConfiguration(ctx, &s3.GetBucketLifecycleConfigurationInput{Bucket: &at.Bucket, ExpectedBucketOwner: &at.BucketOwner})
	if Code(err) == "NoSuchLifecycleConfiguration" {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, rule := range out.Rules {
		if rule.Status == types.ExpirationStatusEnabled && removesCurrent(rule) && covers(rule, prefix) {
			ids = append(ids, awssdk.ToString(rule.ID))
		}
	}
	return ids, nil
}

func removesCurrent(rule types.LifecycleRule) bool {
	for _, t := range rule.Transitions {
		if t.StorageClass == types.TransitionStorageClassGlacier || t.StorageClass == types.TransitionStorageClassDeepArchive {
			return true
		}
	}
	return rule.Expiration != nil && (awssdk.ToInt32(rule.Expiration.Days) > 0 || rule.Expiration.Date != nil)
}

// covers is false for a rule that asks for a tag, since our objects have none.
func covers(rule types.LifecycleRule, prefix string) bool {
	scope := awssdk.ToString(rule.Prefix) //nolint:staticcheck // Old rules are still returned this way.
	if f := rule.Filter; f != nil {
		if f.Tag != nil || (f.And != nil && len(f.And.Tags) > 0) {
			return false
		}
		scope += awssdk.ToString(f.Prefix)
		if f.And != nil {
			scope += awssdk.ToString(f.And.Prefix)
		}
	}
	return strings.HasPrefix(prefix, scope) || strings.HasPrefix(scope, prefix)
}

// unlessNotFound drops an error that only says that something is absent.
func unlessNotFound(err error) error {
	if err != nil && IsNotFound(err) {
		return nil
	}
	return err
}
