package setup

// BucketProperties are the properties of an AWS::S3::Bucket.
type BucketProperties struct {
	BucketName                     string            `json:"BucketName"`
	BucketEncryption               encryption        `json:"BucketEncryption"`
	LifecycleConfiguration         lifecycle         `json:"LifecycleConfiguration"`
	OwnershipControls              ownership         `json:"OwnershipControls"`
	PublicAccessBlockConfiguration publicAccessBlock `json:"PublicAccessBlockConfiguration"`
	VersioningConfiguration        versioning        `json:"VersioningConfiguration"`
}

type (
	encryption struct {
		Rules []encryptionRule `json:"ServerSideEncryptionConfiguration"`
	}
	encryptionRule struct {
		BucketKey bool   `json:"BucketKeyEnabled,omitempty"`
		Default   cipher `json:"ServerSideEncryptionByDefault"`
	}
	cipher struct {
		Algorithm string `json:"SSEAlgorithm"`
		Key       string `json:"KMSMasterKeyID,omitempty"`
	}

	lifecycle struct {
		Rules []lifecycleRule `json:"Rules"`
	}
	// lifecycleRule has no field that could touch a current object: a settled pool
	// never rewrites its payload, and needs it at every scale-out.
	lifecycleRule struct {
		ID             string       `json:"Id"`
		Status         string       `json:"Status"`
		Prefix         string       `json:"Prefix"`
		OldVersions    oldVersions  `json:"NoncurrentVersionExpiration"`
		ExpiredMarkers bool         `json:"ExpiredObjectDeleteMarker"`
		AbortedUploads abortUploads `json:"AbortIncompleteMultipartUpload"`
	}
	oldVersions struct {
		Days int `json:"NoncurrentDays"`
	}
	abortUploads struct {
		Days int `json:"DaysAfterInitiation"`
	}

	ownership struct {
		Rules []ownershipRule `json:"Rules"`
	}
	ownershipRule struct {
		ObjectOwnership string `json:"ObjectOwnership"`
	}
	publicAccessBlock struct {
		BlockACLs       bool `json:"BlockPublicAcls"`
		BlockPolicy     bool `json:"BlockPublicPolicy"`
		IgnoreACLs      bool `json:"IgnorePublicAcls"`
		RestrictBuckets bool `json:"RestrictPublicBuckets"`
	}
	versioning struct {
		Status string `json:"Status"`
	}
)

// oldVersionDays is the time to notice and undo a deletion by hand.
const oldVersionDays = 7

func (s scope) bucket() Resource {
	rule := encryptionRule{Default: cipher{Algorithm: "AES256"}}
	if s.Storage.KMSKeyID != "" {
		rule = encryptionRule{BucketKey: true, Default: cipher{Algorithm: "aws:kms", Key: s.keyARN()}}
	}
	return retained("AWS::S3::Bucket", Properties{
		BucketProperties: &BucketProperties{
			BucketName:       s.Storage.Bucket,
			BucketEncryption: encryption{[]encryptionRule{rule}},
			LifecycleConfiguration: lifecycle{[]lifecycleRule{{
				ID: "nodepool-leftovers", Status: "Enabled", Prefix: s.Storage.Prefix + "/",
				OldVersions: oldVersions{oldVersionDays}, ExpiredMarkers: true, AbortedUploads: abortUploads{1},
			}}},
			OwnershipControls:              ownership{[]ownershipRule{{"BucketOwnerEnforced"}}},
			PublicAccessBlockConfiguration: publicAccessBlock{true, true, true, true},
			VersioningConfiguration:        versioning{"Enabled"},
		},
	})
}

func (s scope) bucketPolicy() Resource {
	tlsOnly := Statement{Sid: "TLSOnly", Effect: "Deny", Principal: "*", Action: []string{"s3:*"}}.
		on(s.bucketARN(), s.bucketARN()+"/*").when("Bool", "aws:SecureTransport", "false")
	return retained("AWS::S3::BucketPolicy", Properties{Bucket: &Ref{Ref: bucketID}, PolicyDocument: document(tlsOnly)})
}
