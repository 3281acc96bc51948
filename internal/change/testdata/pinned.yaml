# What AWS knows each pool of corpus.yaml by. Add to these; never change one.
al2:
  change: 4fdda9
  description: nodepool/v1 rev=21b106969ac491950dd0 payload=inline in=iNNkZ47D
  group: team-a-web-0b4ebb22-be382ed0
  key: nodepool/prod/team-a/web/21b106969ac491950dd0
arm:
  change: dc58cd
  description: nodepool/v1 rev=01188cc98c606233d44a payload=inline in=i503Z47D
  group: team-a-web-0b4ebb22-f73ff9e8
  key: nodepool/prod/team-a/web/01188cc98c606233d44a
bottlerocket:
  change: 3b736e
  description: nodepool/v1 rev=3ecabd922c5f45d4ca26 payload=inline in=i8ybvqvHZ47D
  group: team-a-web-0b4ebb22-018508b6
  key: nodepool/prod/team-a/web/3ecabd922c5f45d4ca26
custom:
  change: a1d658
  description: nodepool/v1 rev=16473ebeda2ecca4f601 payload=inline in=iuWzDYabZ47DN6HvTlWO
  group: team-a-web-0b4ebb22-f2c471b9
  key: nodepool/prod/team-a/web/16473ebeda2ecca4f601
everything:
  change: "800816"
  description: nodepool/v1 rev=7a4813534f6692602940 payload=inline in=i8Eov4NYgtcimf9Jr5bRbNxtp85Ze9jSkQhhd6bytaRwlu3Vap1nxu3-sxXSJVcTPx7XCgX5MPSTKIK3F09nUK1OSEajDYabOMbwR1XTZ8i3N3VbTkQH
  group: team-a-web-0b4ebb22-9fe1802b
  key: nodepool/prod/team-a/web/7a4813534f6692602940
ignition:
  change: 4ad528
  description: nodepool/v1 rev=4fa1cde812fd4846877d payload=inline in=iKYDDwa7OMbwZ47DNd-8TbdL
  group: team-a-web-0b4ebb22-f2c471b9
  key: nodepool/prod/team-a/web/4fa1cde812fd4846877d
inline:
  change: 7bb4af
  description: nodepool/v1 rev=2b93c89915df85f2f74b payload=inline in=Dj3qOgNCZ47D
  group: team-a-web-0b4ebb22-9d3f12cb
  key: nodepool/prod/team-a/web/2b93c89915df85f2f74b
minimal:
  change: 8244ec
  description: nodepool/v1 rev=e767ca81230f966d8374 payload=inline in=Z47D
  group: team-a-web-0b4ebb22-9d3f12cb
  key: nodepool/prod/team-a/web/e767ca81230f966d8374
no-reservation:
  change: e06cc2
  description: nodepool/v1 rev=ec0f58911e5a6d225ffd payload=inline in=rQoTZ47D
  group: team-a-web-0b4ebb22-9d3f12cb
  key: nodepool/prod/team-a/web/ec0f58911e5a6d225ffd
nvidia:
  change: 12ae37
  description: nodepool/v1 rev=230fba51a069304cc81d payload=inline in=inl3Z47D
  group: team-a-web-0b4ebb22-24872abc
  key: nodepool/prod/team-a/web/230fba51a069304cc81d
reservation-group:
  change: 9f7904
  description: nodepool/v1 rev=7df99526ea711f51fa1b payload=inline in=r7v3Z47D
  group: team-a-web-0b4ebb22-9d3f12cb
  key: nodepool/prod/team-a/web/7df99526ea711f51fa1b
rotating:
  change: "874e73"
  description: nodepool/v1 rev=447f6dca2b917670c013 payload=inline in=DmsfOMbwZ47D
  group: team-a-web-0b4ebb22-9d3f12cb
  key: nodepool/prod/team-a/web/447f6dca2b917670c013
spot:
  change: ec922f
  description: nodepool/v1 rev=e767ca81230f966d8374 payload=inline in=Z47D
  group: team-a-web-0b4ebb22-a78a5caa
  key: nodepool/prod/team-a/web/e767ca81230f966d8374
ubuntu:
  change: df694d
  description: nodepool/v1 rev=f025c6e110254b2d4185 payload=inline in=iTsPJVcTZ47DNeASTutU@1.33
  group: team-a-web-0b4ebb22-f2c471b9
  key: nodepool/prod/team-a/web/f025c6e110254b2d4185
windows:
  change: 76326b
  description: nodepool/v1 rev=81fad90262e56c8ca3d4 payload=inline in=itvLZ47D
  group: team-a-web-0b4ebb22-a7f59fdf
  key: nodepool/prod/team-a/web/81fad90262e56c8ca3d4
hardware:
  change: f9556b
  description: nodepool/v1 rev=5b17d655cb443b9985b3 payload=inline in=gxuCcoflnT2HuBeYZ47D
  group: team-a-web-0b4ebb22-8f1f9e54
  key: nodepool/prod/team-a/web/5b17d655cb443b9985b3
