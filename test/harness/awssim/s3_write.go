package awssim

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
)

const nullVersion = "null"

type object struct {
	key string
	// versions are oldest first.
	versions []*objectVersion
	// ours says that a call has written the key at some time, and spoilt that
	// the console or a lifecycle rule has changed it since.
	ours, spoilt bool
}

type objectVersion struct {
	id              string
	serial          uint64
	written         time.Time
	marker, foreign bool

	body         []byte
	sha256, etag string
	kmsKey       string
	// put is the request, which has the metadata and the checksums that were sent.
	put *s3.PutObjectInput
}

// current returns what a plain read finds, or nil. o may be nil.
func (o *object) current() *objectVersion {
	if o == nil || len(o.versions) == 0 || o.versions[len(o.versions)-1].marker {
		return nil
	}
	return o.versions[len(o.versions)-1]
}

func versionID(serial uint64) string { return fmt.Sprintf("%032x", serial) }

func (b *bucket) object(key string) *object {
	if b.objects[key] == nil {
		b.objects[key] = &object{key: key}
	}
	return b.objects[key]
}

// shownID is the version ID in a response, which a bucket that was never versioned leaves out.
func (b *bucket) shownID(v *objectVersion) *string {
	if b.Versioning == "" {
		return nil
	}
	return &v.id
}

func (o *object) remove(id string) {
	o.versions = dropped(o.versions, func(v *objectVersion) bool { return v.id == id })
}

func (s *Sim) push(b *bucket, o *object, v *objectVersion) {
	v.serial, v.written = s.next(), s.now.Truncate(time.Second)
	if v.id = versionID(v.serial); b.Versioning != s3types.BucketVersioningStatusEnabled {
		v.id = nullVersion
		o.remove(nullVersion)
	}
	o.versions = append(o.versions, v)
}

// hide is a deletion that names no version. In a versioned bucket it removes
// nothing, and adds a marker even if the key does not exist.
func (s *Sim) hide(b *bucket, o *object, foreign bool) *objectVersion {
	if b.Versioning == "" {
		o.remove(nullVersion)
		return nil
	}
	marker := &objectVersion{marker: true, foreign: foreign}
	s.push(b, o, marker)
	return marker
}

func (r *request) putObject(in *s3.PutObjectInput) (*s3.PutObjectOutput, error) {
	b, err := r.findBucket(in.Bucket, in.ExpectedBucketOwner, "PutObject", in.Key)
	if err != nil {
		return nil, err
	}
	if in.Tagging != nil {
		r.need("PutObjectTagging", "arn:aws:s3:::"+b.Name+"/"+value(in.Key))
	}
	v := &objectVersion{foreign: r.console, put: in}
	if in.Body != nil {
		if v.body, err = io.ReadAll(in.Body); err != nil {
			return nil, err
		}
	}
	v.kmsKey, err = r.encryption(b, in)
	if err := firstError(err, checkPut(in), checkSums(in, v.body), checkConditions(in, b.objects[value(in.Key)].current())); err != nil {
		return nil, err
	}
	sum := sha256.Sum256(v.body)
	v.sha256, v.etag = hex.EncodeToString(sum[:]), fmt.Sprintf(`"%x"`, md5.Sum(v.body))
	if v.kmsKey != "" {
		r.needOf("kms", "GenerateDataKey", v.kmsKey)
		v.etag = fmt.Sprintf(`"%016x%016x"`, r.rand.Uint64(), r.rand.Uint64())
	}

	o := b.object(value(in.Key))
	r.touch(!o.ours && o.current() != nil, "object "+o.key)
	o.ours, o.spoilt = o.ours || !r.console, r.console
	r.push(b, o, v)
	r.scheduleExpiry(b, o)
	return &s3.PutObjectOutput{
		ETag: &v.etag, VersionId: b.shownID(v), Expiration: b.expirationHeader(o), ChecksumSHA256: in.ChecksumSHA256,
		ServerSideEncryption: v.encryption(), SSEKMSKeyId: optional(v.kmsKey),
	}, nil
}

func (v *objectVersion) encryption() s3types.ServerSideEncryption {
	if v.kmsKey != "" {
		return s3types.ServerSideEncryptionAwsKms
	}
	return s3types.ServerSideEncryptionAes256
}

// encryption returns the KMS key of a new object, if it has one. However a key
// is named, S3 reports its ARN.
func (s *Sim) encryption(b *bucket, in *s3.PutObjectInput) (string, error) {
	key := value(in.SSEKMSKeyId)
	switch {
	case strings.HasPrefix(string(in.ServerSideEncryption), "aws:kms"):
		key = cmp.Or(key, "alias/aws/s3")
	case in.SSEKMSKeyId != nil || !known(in.ServerSideEncryption):
		return "", badRequest("InvalidArgument", "A KMS key needs the header x-amz-server-side-encryption: aws:kms.")
	case in.ServerSideEncryption == "":
		key = b.KMSKey
	}
	if _, alias, ok := strings.Cut(key, "alias/"); ok {
		sum := sha256.Sum256([]byte(alias))
		key = fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
	}
	if key == "" || strings.HasPrefix(key, "arn:") {
		return key, nil
	}
	return s.arn("kms", "key/"+key), nil
}

func checkPut(in *s3.PutObjectInput) error {
	size := 0
	for key, text := range in.Metadata {
		size += len(key) + len(text)
	}
	switch {
	case len(value(in.Key)) > 1024:
		return badRequest("KeyTooLongError", "Your key is too long")
	case size > 2048:
		return badRequest("MetadataTooLarge", "Your metadata headers exceed the maximum allowed metadata size")
	}
	return nil
}

func checkConditions(in *s3.PutObjectInput, current *objectVersion) error {
	switch {
	case valueOr(in.IfNoneMatch, "*") != "*":
		return refuse(http.StatusNotImplemented, "NotImplemented", "If-None-Match takes only *.")
	case in.IfMatch != nil && current == nil:
		return noSuchKey()
	case in.IfNoneMatch != nil && current != nil, in.IfMatch != nil && !current.hasETag(*in.IfMatch):
		return preconditionFailed()
	}
	return nil
}

func (v *objectVersion) hasETag(etag string) bool {
	return etag == "*" || strings.Trim(etag, `"`) == strings.Trim(v.etag, `"`)
}

func noSuchKey() error {
	return refuse(http.StatusNotFound, "NoSuchKey", "The specified key does not exist.")
}

func preconditionFailed() error {
	return refuse(http.StatusPreconditionFailed, "PreconditionFailed", "At least one of the pre-conditions you specified did not hold")
}

func checkSums(in *s3.PutObjectInput, body []byte) error {
	const nvmePolynomial = 0x9a6c9329ac4bc9b5
	for _, sum := range [...]struct {
		sent *string
		hash func() hash.Hash
	}{
		{in.ChecksumSHA256, sha256.New},
		{in.ChecksumSHA1, sha1.New},
		{in.ContentMD5, md5.New},
		{in.ChecksumCRC32, func() hash.Hash { return crc32.NewIEEE() }},
		{in.ChecksumCRC32C, func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }},
		{in.ChecksumCRC64NVME, func() hash.Hash { return crc64.New(crc64.MakeTable(nvmePolynomial)) }},
	} {
		if sum.sent == nil {
			continue
		}
		h := sum.hash()
		h.Write(body)
		if base64.StdEncoding.EncodeToString(h.Sum(nil)) != *sum.sent {
			return badRequest("BadDigest", "The checksum you specified did not match the calculated checksum.")
		}
	}
	return nil
}

func deleteAction(id *string) string {
	if id != nil {
		return "DeleteObjectVersion"
	}
	return "DeleteObject"
}

// erase deletes a key or one version of it. That neither exists is no error.
func (r *request) erase(b *bucket, key string, id *string) s3types.DeletedObject {
	o := b.object(key)
	r.touch(!o.ours && slices.ContainsFunc(o.versions, func(v *objectVersion) bool { return !v.marker }), "object "+key)
	o.spoilt = o.spoilt || r.console
	deleted := s3types.DeletedObject{Key: &key, VersionId: id}
	if id != nil {
		o.remove(*id)
	} else if marker := r.hide(b, o, r.console); marker != nil {
		deleted.DeleteMarker, deleted.DeleteMarkerVersionId = new(true), &marker.id
	}
	return deleted
}

func (r *request) deleteObject(in *s3.DeleteObjectInput) (*s3.DeleteObjectOutput, error) {
	b, err := r.findBucket(in.Bucket, in.ExpectedBucketOwner, deleteAction(in.VersionId), in.Key)
	if err != nil {
		return nil, err
	}
	if err := checkConditions(&s3.PutObjectInput{IfMatch: in.IfMatch}, b.objects[value(in.Key)].current()); err != nil {
		return nil, err
	}
	deleted := r.erase(b, value(in.Key), in.VersionId)
	return &s3.DeleteObjectOutput{DeleteMarker: deleted.DeleteMarker, VersionId: cmp.Or(deleted.VersionId, deleted.DeleteMarkerVersionId)}, nil
}

func (r *request) deleteObjects(in *s3.DeleteObjectsInput) (*s3.DeleteObjectsOutput, error) {
	batch := value(in.Delete)
	if len(batch.Objects) < 1 || len(batch.Objects) > 1000 {
		return nil, badRequest("MalformedXML", "Between 1 and 1000 objects must be given.")
	}
	out := &s3.DeleteObjectsOutput{}
	for _, item := range batch.Objects {
		b, err := r.findBucket(in.Bucket, in.ExpectedBucketOwner, deleteAction(item.VersionId), item.Key)
		if err != nil {
			return nil, err
		}
		if !r.console && r.chance(r.opts.PartialFailureChance) {
			out.Errors = append(out.Errors, s3types.Error{Key: item.Key, VersionId: item.VersionId, Code: new("InternalError"), Message: new("Please try again.")})
			continue
		}
		if deleted := r.erase(b, value(item.Key), item.VersionId); !value(batch.Quiet) {
			out.Deleted = append(out.Deleted, deleted)
		}
	}
	return out, nil
}
