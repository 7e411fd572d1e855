"""The models as NUTS sees them: one file each, with its sufficient statistics."""
