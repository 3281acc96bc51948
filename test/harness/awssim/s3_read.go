package awssim

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// read finds an object, and says of it what both HeadObject and GetObject do.
func (r *request) read(in *s3.HeadObjectInput) (*objectVersion, *s3.HeadObjectOutput, error) {
	action := "GetObject"
	if in.VersionId != nil {
		action = "GetObjectVersion"
	}
	b, err := r.findBucket(in.Bucket, in.ExpectedBucketOwner, action, in.Key)
	if err != nil {
		return nil, nil, err
	}
	o := b.objects[value(in.Key)]
	v, err := r.versionToRead(b, o, in.VersionId)
	if err != nil {
		return nil, nil, err
	}
	if !v.hasETag(valueOr(in.IfMatch, "*")) {
		return nil, nil, preconditionFailed()
	}
	out := &s3.HeadObjectOutput{
		ContentLength: new(int64(len(v.body))), ContentType: new(valueOr(v.put.ContentType, "binary/octet-stream")),
		ETag: &v.etag, LastModified: &v.written, VersionId: b.shownID(v), Metadata: v.put.Metadata,
		Expiration: b.expirationHeader(o), ServerSideEncryption: v.encryption(), SSEKMSKeyId: optional(v.kmsKey),
	}
	withSums := in.ChecksumMode == s3types.ChecksumModeEnabled
	if withSums {
		out.ChecksumSHA256, out.ChecksumCRC32 = v.put.ChecksumSHA256, v.put.ChecksumCRC32
	}
	if v.kmsKey != "" && (withSums || r.Operation == "GetObject") {
		r.needOf("kms", "Decrypt", v.kmsKey)
	}
	return v, out, nil
}

func (r *request) versionToRead(b *bucket, o *object, id *string) (*objectVersion, error) {
	if id == nil && o.current() != nil {
		return o.current(), nil
	}
	versions := value(o).versions
	if at := slices.IndexFunc(versions, func(v *objectVersion) bool { return v.id == value(id) }); at >= 0 {
		if versions[at].marker {
			return nil, refuse(http.StatusMethodNotAllowed, "MethodNotAllowed", "The version is a delete marker.")
		}
		return versions[at], nil
	}
	// Only a caller that may list the bucket is told that a key is missing.
	r.need("ListBucket", "arn:aws:s3:::"+b.Name)
	switch {
	case b.DenyList:
		return nil, Denied(S3)
	case id != nil:
		return nil, refuse(http.StatusNotFound, "NoSuchVersion", "The specified version does not exist.")
	default:
		return nil, noSuchKey()
	}
}

func (r *request) headObject(in *s3.HeadObjectInput) (*s3.HeadObjectOutput, error) {
	_, out, err := r.read(in)
	return out, err
}

func (r *request) getObject(in *s3.GetObjectInput) (*s3.GetObjectOutput, error) {
	v, head, err := r.read(&s3.HeadObjectInput{
		Bucket: in.Bucket, Key: in.Key, VersionId: in.VersionId, IfMatch: in.IfMatch,
		ExpectedBucketOwner: in.ExpectedBucketOwner, ChecksumMode: in.ChecksumMode,
	})
	if err != nil {
		return nil, err
	}
	body := v.body
	out := &s3.GetObjectOutput{
		ContentType: head.ContentType, ETag: head.ETag, LastModified: head.LastModified, VersionId: head.VersionId,
		Metadata: head.Metadata, Expiration: head.Expiration, ServerSideEncryption: head.ServerSideEncryption, SSEKMSKeyId: head.SSEKMSKeyId,
		ChecksumSHA256: head.ChecksumSHA256, ChecksumCRC32: head.ChecksumCRC32,
	}
	if in.Range != nil {
		first, last := 0, len(body)-1
		if n, _ := fmt.Sscanf(*in.Range, "bytes=%d-%d", &first, &last); n == 0 || first < 0 || first > min(last, len(body)-1) {
			return nil, refuse(http.StatusRequestedRangeNotSatisfiable, "InvalidRange", "The requested range is not satisfiable")
		}
		last = min(last, len(body)-1)
		out.ContentRange = new(fmt.Sprintf("bytes %d-%d/%d", first, last, len(body)))
		body, out.ChecksumSHA256, out.ChecksumCRC32 = body[first:last+1], nil, nil
	}
	out.Body, out.ContentLength = io.NopCloser(bytes.NewReader(body)), new(int64(len(body)))
	return out, nil
}
