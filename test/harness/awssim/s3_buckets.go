package awssim

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// A Bucket is the configuration of an S3 bucket.
type Bucket struct {
	Name string
	// Owner is an account, by default the simulator's.
	Owner string
	// Versioning is "", Enabled or Suspended.
	Versioning s3types.BucketVersioningStatus
	// KMSKey encrypts the objects that ask for no encryption of their own.
	KMSKey    string
	Lifecycle []LifecycleRule
	// DenyList withholds s3:ListBucket, so that a missing key gives 403.
	DenyList bool
}

// A LifecycleRule expires objects so many days after they were written, at the next midnight UTC.
type LifecycleRule struct {
	ID, Prefix string
	Days       int32
	Disabled   bool
}

type bucket struct {
	Bucket

	objects map[string]*object
}

// AddBucket adds a bucket, or replaces the configuration of one and keeps its objects.
func (s *Sim) AddBucket(config Bucket) {
	s.enter()
	defer s.leave()
	b := s.buckets[config.Name]
	if b == nil {
		b = &bucket{objects: map[string]*object{}}
		s.buckets[config.Name] = b
	}
	if b.Bucket = config; b.Owner == "" {
		b.Owner = s.opts.Account
	}
	b.Lifecycle = slices.Clone(b.Lifecycle)
	for _, key := range sortedKeys(b.objects) {
		s.scheduleExpiry(b, b.objects[key])
	}
}

// expiry returns when the first rule will expire an object, and that rule.
func (b *bucket) expiry(o *object) (time.Time, *LifecycleRule) {
	var first *LifecycleRule
	for _, rule := range b.Lifecycle {
		if !rule.Disabled && strings.HasPrefix(o.key, rule.Prefix) && (first == nil || rule.Days < first.Days) {
			first = &rule
		}
	}
	if first == nil || o.current() == nil {
		return time.Time{}, nil
	}
	return o.current().written.Truncate(day).Add(time.Duration(first.Days+1) * day), first
}

func (b *bucket) expirationHeader(o *object) *string {
	at, rule := b.expiry(o)
	if rule == nil {
		return nil
	}
	return new(fmt.Sprintf("expiry-date=%q, rule-id=%q", at.UTC().Format(http.TimeFormat), rule.ID))
}

func (s *Sim) scheduleExpiry(b *bucket, o *object) {
	at, rule := b.expiry(o)
	if rule == nil {
		return
	}
	s.after(at.Sub(s.now), func() {
		if at, rule := b.expiry(o); rule != nil && !at.After(s.now) {
			o.spoilt = true
			s.hide(b, o, true)
		}
	})
}

// findBucket records that the call needs action on the bucket, or on key if there is one.
func (r *request) findBucket(name, owner *string, action string, key *string) (*bucket, error) {
	resource := "arn:aws:s3:::" + value(name)
	if key != nil {
		resource += "/" + *key
	}
	r.need(action, resource)
	b := r.buckets[value(name)]
	switch {
	case b == nil && !r.opts.Behavior.MissingBucketForbidden:
		return nil, refuse(http.StatusNotFound, "NoSuchBucket", "The specified bucket does not exist")
	case b == nil, valueOr(owner, b.Owner) != b.Owner, b.DenyList && strings.HasPrefix(action, "List") && !r.console:
		return nil, Denied(S3)
	}
	return b, nil
}

func (r *request) headBucket(in *s3.HeadBucketInput) (*s3.HeadBucketOutput, error) {
	_, err := r.findBucket(in.Bucket, in.ExpectedBucketOwner, "ListBucket", nil)
	return &s3.HeadBucketOutput{BucketRegion: new(r.opts.Region)}, err
}

func (r *request) getBucketVersioning(in *s3.GetBucketVersioningInput) (*s3.GetBucketVersioningOutput, error) {
	b, err := r.findBucket(in.Bucket, in.ExpectedBucketOwner, "GetBucketVersioning", nil)
	return &s3.GetBucketVersioningOutput{Status: value(b).Versioning}, err
}

func (r *request) getBucketLifecycleConfiguration(in *s3.GetBucketLifecycleConfigurationInput) (*s3.GetBucketLifecycleConfigurationOutput, error) {
	b, err := r.findBucket(in.Bucket, in.ExpectedBucketOwner, "GetLifecycleConfiguration", nil)
	if err != nil {
		return nil, err
	}
	if len(b.Lifecycle) == 0 {
		return nil, refuse(http.StatusNotFound, "NoSuchLifecycleConfiguration", "The lifecycle configuration does not exist")
	}
	out := &s3.GetBucketLifecycleConfigurationOutput{}
	for _, rule := range b.Lifecycle {
		status := s3types.ExpirationStatusEnabled
		if rule.Disabled {
			status = s3types.ExpirationStatusDisabled
		}
		out.Rules = append(out.Rules, s3types.LifecycleRule{
			ID: &rule.ID, Status: status, Filter: &s3types.LifecycleRuleFilter{Prefix: &rule.Prefix}, Expiration: &s3types.LifecycleExpiration{Days: &rule.Days},
		})
	}
	return out, nil
}

// list returns the objects under a prefix from a key on, in the order of their keys.
func (b *bucket) list(prefix, from string) []*object {
	var found []*object
	for key, o := range b.objects {
		if strings.HasPrefix(key, prefix) && key >= from {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b *object) int { return strings.Compare(a.key, b.key) })
	return found
}

func (s *Sim) keysPerPage(asked *int32) int {
	return s.pageSize(min(max(valueOr(asked, 1000), 1), 1000))
}

func (r *request) listObjectsV2(in *s3.ListObjectsV2Input) (*s3.ListObjectsV2Output, error) {
	b, err := r.findBucket(in.Bucket, in.ExpectedBucketOwner, "ListBucket", nil)
	if err != nil {
		return nil, err
	}
	if value(in.Delimiter) != "" {
		return nil, notSimulated("delimiters")
	}
	token, err := base64.StdEncoding.DecodeString(value(in.ContinuationToken))
	if err != nil {
		return nil, badRequest("InvalidArgument", "The continuation token provided is incorrect")
	}
	last, size := max(string(token), value(in.StartAfter)), r.keysPerPage(in.MaxKeys)
	out := &s3.ListObjectsV2Output{Name: in.Bucket, Prefix: in.Prefix, IsTruncated: new(false), KeyCount: new(int32(0))}
	for _, o := range b.list(value(in.Prefix), last+"\x00") {
		v := o.current()
		if v == nil {
			continue
		}
		if len(out.Contents) == size {
			out.IsTruncated, out.NextContinuationToken = new(true), new(base64.StdEncoding.EncodeToString([]byte(last)))
			break
		}
		out.Contents = append(out.Contents, s3types.Object{Key: &o.key, ETag: &v.etag, LastModified: &v.written, Size: new(int64(len(v.body)))})
		last = o.key
		*out.KeyCount++
	}
	return out, nil
}

func (r *request) listObjectVersions(in *s3.ListObjectVersionsInput) (*s3.ListObjectVersionsOutput, error) {
	b, err := r.findBucket(in.Bucket, in.ExpectedBucketOwner, "ListBucketVersions", nil)
	if err != nil {
		return nil, err
	}
	if value(in.Delimiter) != "" {
		return nil, notSimulated("delimiters")
	}
	// The marker holds a serial number, so that it works after its version has been deleted.
	olderThan, _ := strconv.ParseUint(value(in.VersionIdMarker), 16, 64)
	out := &s3.ListObjectVersionsOutput{Name: in.Bucket, Prefix: in.Prefix, IsTruncated: new(false)}
	for _, o := range b.list(value(in.Prefix), value(in.KeyMarker)) {
		for i, v := range slices.Backward(o.versions) {
			if o.key == value(in.KeyMarker) && v.serial >= olderThan {
				continue
			}
			if len(out.Versions)+len(out.DeleteMarkers) == r.keysPerPage(in.MaxKeys) {
				out.IsTruncated = new(true)
				return out, nil
			}
			out.NextKeyMarker, out.NextVersionIdMarker = &o.key, new(versionID(v.serial))
			latest := new(i == len(o.versions)-1)
			if v.marker {
				out.DeleteMarkers = append(out.DeleteMarkers, s3types.DeleteMarkerEntry{Key: &o.key, VersionId: &v.id, IsLatest: latest, LastModified: &v.written})
				continue
			}
			out.Versions = append(out.Versions, s3types.ObjectVersion{
				Key: &o.key, VersionId: &v.id, IsLatest: latest, LastModified: &v.written, ETag: &v.etag, Size: new(int64(len(v.body))),
			})
		}
	}
	out.NextKeyMarker, out.NextVersionIdMarker = nil, nil
	return out, nil
}
