(* The four headline theorems, written by hand as on paper and derived from the exported ones.
   Whoever agrees with these statements need trust neither the kernel nor the way it prints its terms.
   "total n f" is f 0 + ... + f (n - 1); see Kernel.v. A section is replayed with the theorem of its name. *)

Require Import Kernel Exported.

Definition prior (K : nat) (W : nat -> R) := (forall k, (k < K)%nat -> 0 <= W k) /\ total K W = 1.

Definition mean (K : nat) (w x : nat -> R) := total K (fun k => w k * x k) / total K w.

(* The weights before round t, not normalised. *)
Definition weights (W : nat -> R) (eta : R) (loss : nat -> nat -> R) (t k : nat) :=
  W k * exp (- eta * total t (fun s => loss s k)).

Definition mix_loss (K : nat) (eta : R) (w loss : nat -> R) :=
  - ln (mean K w (fun k => exp (- eta * loss k))) / eta.

Lemma weights_start W eta loss k : weights W eta loss 0 k = W k.
Proof. unfold weights; simpl. rewrite Rmult_0_r, exp_0. ring. Qed.

Lemma weights_next W eta loss t k : weights W eta loss (S t) k = weights W eta loss t k * exp (- eta * loss t k).
Proof. unfold weights; simpl. rewrite Rmult_plus_distr_l, exp_plus. ring. Qed.

Lemma total_equal n f g : (forall k, f k = g k) -> total n f = total n g.
Proof. intros same. induction n as [|n IH]; simpl; [reflexivity | now rewrite IH, same]. Qed.

(* Supplies an exported theorem's hypotheses from those in the context. *)
Ltac supply H :=
  repeat match type of H with
  | ?A -> _ =>
      let a := fresh in
      assert (a : A) by (cbv beta; intros; rewrite ?real_lt in *;
                         solve [auto | apply weights_start | apply weights_next | simpl; ring]);
      specialize (H a); clear a
  end.

Section bayes_bound.
  (* P t k is the probability that expert k gave to the outcome of round t. *)
  Fixpoint likelihood (P : nat -> nat -> R) (t k : nat) :=
    match t with O => 1 | S s => likelihood P s k * P s k end.

  Theorem bayes_bound K n j W P :
    prior K W -> (j < K)%nat -> 0 < W j ->
    (forall t k, (t < n)%nat -> (k < K)%nat -> 0 <= P t k) -> (forall t, (t < n)%nat -> 0 < P t j) ->
    total n (fun t => - ln (mean K (fun k => W k * likelihood P t k) (P t)))
    <= total n (fun t => - ln (P t j)) - ln (W j).
  Proof.
    intros [? ?] **.
    pose proof (kernel_bayes_bound K P W j n (fun t k => W k * likelihood P t k)) as bound.
    supply bound. unfold mean, Rdiv. lra.
  Qed.
End bayes_bound.

Section gap_decomposition.
  Theorem gap_decomposition K n j W eta loss (own : nat -> R) :
    prior K W -> (j < K)%nat -> 0 < W j -> 0 < eta ->
    total n own
    <= total n (fun t => loss t j) - ln (W j) / eta
       + total n (fun t => own t - mix_loss K eta (weights W eta loss t) (loss t)).
  Proof.
    intros [? ?] **.
    pose proof (kernel_gap_decomposition K W eta j loss n own (weights W eta loss)) as bound.
    supply bound. destruct bound as [bound _].
    match type of bound with _ <= _ + ?gap => change (total n (fun t => own t - _)) with gap end.
    change (total n own) with (total n (fun t => own t)). lra.
  Qed.
End gap_decomposition.

Section hedge_regret.
  Theorem hedge_regret K n j W eta loss :
    prior K W -> (j < K)%nat -> 0 < W j -> 0 < eta ->
    (forall t k, (t < n)%nat -> (k < K)%nat -> 0 <= loss t k <= 1) ->
    total n (fun t => mean K (weights W eta loss t) (loss t))
    <= total n (fun t => loss t j) - ln (W j) / eta + eta * INR n / 8.
  Proof.
    intros [? ?] **.
    pose proof (kernel_hedge_regret 1 K W eta j 0 loss n (weights W eta loss)) as bound.
    rewrite Rplus_0_l in bound. supply bound. rewrite <- real_INR.
    match type of bound with ?own + _ <= _ => change (total n (fun t => mean _ _ _)) with own end. lra.
  Qed.
End hedge_regret.

Section squared_loss_mixable.
  Definition squared (y a : R) := (y - a) * (y - a).

  Definition substitution K w (x : nat -> R) :=
    let g y := mix_loss K (1 / 2) w (fun k => squared y (x k)) in (g (-1) - g 1) / 4.

  Theorem squared_loss_mixable K n j W x y :
    prior K W -> (j < K)%nat -> 0 < W j ->
    (forall t k, (t < n)%nat -> (k < K)%nat -> -1 <= x t k <= 1) ->
    (forall t, (t < n)%nat -> -1 <= y t <= 1) ->
    let loss t k := squared (y t) (x t k) in
    let w := weights W (1 / 2) loss in
    let a t := substitution K (w t) (x t) in
    (forall t, (t < n)%nat -> -1 <= a t <= 1 /\ squared (y t) (a t) <= mix_loss K (1 / 2) (w t) (loss t)) /\
    total n (fun t => squared (y t) (a t)) <= total n (fun t => loss t j) - 2 * ln (W j).
  Proof.
    intros [? ?] **.
    pose proof (kernel_squared_loss_mixable K W x j n y w) as bound. supply bound.
    destruct bound as [[range gap] regret].
    match type of range with forall t, _ -> _ <= @?exported t /\ _ =>
      assert (same : forall t, a t = exported t)
    end.
    { intros t. unfold a, substitution, mix_loss, mean, squared, Rminus, Rdiv.
      change (total K (w t)) with (total K (fun k => w t k)). field. }
    split.
    - intros t before. apply real_lt in before. rewrite same.
      split; [exact (range t before) | apply Rminus_le, (gap t before)].
    - match type of regret with ?own + - ?best <= _ =>
        replace (total n (fun t => squared (y t) (a t))) with own by (apply total_equal; intros; now rewrite same);
        change (total n (fun t => loss t j)) with best
      end. lra.
  Qed.
End squared_loss_mixable.
